"""from_help.py LAUNCHER OUT TEMPLATE...: fill the man pages and completions from `--help`."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COMMAND = re.compile(r"^  liftblas \[OPTIONS\] (.+)\n      (.+)$", re.MULTILINE)
OPTION = re.compile(
    r"  --(?P<toggle>\[no-\])?(?P<name>[a-z-]+)(?P<per_routine>\[\.R\])?(?:=(?P<value>\S+))?"
    r" +(?P<help>.+?)(?: \[(?P<default>\S+)\])?"
)


@dataclass(frozen=True)
class Option:
    name: str
    value: str  # such as FILE or off|warn|trace; empty for a toggle
    per_routine: bool
    help: str
    default: str  # empty if the option is not a setting

    @property
    def flags(self) -> list[str]:
        return [f"--{self.name}="] if self.value else [f"--{self.name}", f"--no-{self.name}"]

    @property
    def takes_file(self) -> bool:
        return self.value in ("FILE", "LIBRARY")

    @property
    def words(self) -> list[str]:
        words = [word for word in self.value.split("|") if word.islower()]
        return words if self.default in ("", *words) else [self.default, *words]


def parse_option(line: str) -> Option:
    match = OPTION.fullmatch(line)
    if not match:
        sys.exit(f"from_help.py: cannot read this line of --help: {line}")
    part = match.groupdict("")
    return Option(
        part["name"], part["value"], bool(part["per_routine"]), part["help"], part["default"]
    )


def roff(text: str) -> str:
    return text.replace("\\", r"\e").replace("-", r"\-")


def paragraph(tag: str, text: str) -> str:
    return f".TP\n.B {roff(tag)}\n{roff(text[0].upper() + text[1:])}."


def man_option(option: Option) -> str:
    tag = f"--[no-]{option.name}"
    if option.value:
        tag = f"--{option.name}{'[.R]' * option.per_routine}={option.value}"
    default = f". Default: {option.default}" if option.default else ""
    return paragraph(tag, option.help + default)


def man_key(option: Option) -> str:
    key = option.name.replace("-", "_") + "[.R]" * option.per_routine
    values = option.value or "|".join(dict.fromkeys(["on", "off", option.default]))
    return paragraph(f"{key} = {values}", f"{option.help}. Default: {option.default}")


def bash_values(option: Option) -> str:
    flag = f"--{option.name}" + f" | --{option.name}.*" * option.per_routine
    action = "--files" if option.takes_file else " ".join(option.words)
    return f"    {flag}) echo {action} ;;"


def zsh_quote(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"


def zsh_specs(option: Option) -> list[str]:
    action = "_files" if option.takes_file else f"({' '.join(option.words)})"
    summary = re.sub(r"[][]", r"\\\g<0>", option.help)
    value = f":{option.value}:{action}" if option.value else ""
    return [zsh_quote(f"{flag}[{summary}]{value}") for flag in option.flags]


def fields(launcher: str) -> dict[str, str]:
    text = subprocess.check_output([launcher, "--help"], text=True)
    usages = COMMAND.findall(text)
    commands = [(usage.split()[0], summary) for usage, summary in usages if usage[0].isalpha()]
    options = [parse_option(line) for line in text.splitlines() if line.startswith("  --")]
    settings = [option for option in options if option.default]
    return {
        "VERSION": subprocess.check_output([launcher, "--version"], text=True).strip(),
        "ROUTINES": " ".join(text.rpartition(":\n")[2].split()),
        "COMMANDS": " ".join(name for name, _ in commands),
        "FLAGS": " ".join(flag for option in options for flag in option.flags),
        "ROUTINE_FLAGS": " ".join(f"--{o.name}" for o in options if o.per_routine),
        "MAN_SYNOPSIS": "\n".join(f".B liftblas\n[OPTIONS] {roff(u)}\n.br" for u, _ in usages),
        "MAN_COMMANDS": "\n".join(paragraph(*usage) for usage in usages),
        "MAN_OPTIONS": "\n".join(map(man_option, options)),
        "MAN_KEYS": "\n".join(map(man_key, settings)),
        "BASH_VALUES": "\n".join(bash_values(option) for option in options if option.value),
        "ZSH_COMMANDS": " ".join(zsh_quote(f"{name}:{summary}") for name, summary in commands),
        "ZSH_OPTIONS": "\n  ".join(spec for option in options for spec in zsh_specs(option)),
    }


def main(launcher: str, out: str, *templates: str) -> None:
    values = fields(launcher)
    for template in map(Path, templates):
        text = re.sub(r"@([A-Z_]+)@", lambda match: values[match[1]], template.read_text())
        Path(out, template.name).write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
