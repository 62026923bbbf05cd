"""Write the exported stubs and the routine list from the tables in src/abi."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from itertools import count, repeat
from pathlib import Path

BANNER = "/* Generated from the tables in src/abi. */"
KINDS = {"=": "flag", "#": "size", "": "integer", "$": "scalar", "%": "real", "[,]": "matrix"}
KINDS |= {"[]": "vector", "~": "work", "@": "length", "!": "result"}
# A table each. Levels 2 and 1 are last, so config_in_force finds a general key's value as given.
FAMILIES = ("level3", "lapack", "linpack", "level2", "level1")
# A 32-bit integer that is passed in a register, by value and by reference.
VALUES = {f"words[{i}]": f"%{r}" for i, r in enumerate(("edi", "esi", "edx", "ecx", "r8d"))}
POINTERS = {f"words[{i}]": f"(%{r})" for i, r in enumerate(("rdi", "rsi", "rdx", "rcx", "r8"))}
RESULT = "vectors[0][0]"  # from which entry.S loads a returned number
C_TYPES = {"pointer": "void *", "integer": "int64_t ", "fp32": "float ", "fp64": "double "}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    letters: str

    def cblas_member(self, letter: str) -> str:
        if self.kind == "real" or (self.kind == "scalar" and letter in "sd"):
            return "fp32" if letter in "sc" else "fp64"
        return "pointer" if self.kind in ("scalar", "matrix", "vector") else "integer"


def parse_parameter(word: str) -> Parameter:
    match = re.fullmatch(r"([a-z]+)(\W*)(\w*)", word)
    if not match or match[2] not in KINDS or bool(match[3]) != (match[2] == "="):
        sys.exit(f"{word}: see level3.txt for the marks of an argument")
    return Parameter(match[1], KINDS[match[2]], match[3])


@dataclass(frozen=True)
class Routine:
    name: str
    types: str
    description: str
    parameters: tuple[Parameter, ...]
    family: str

    @property
    def arguments(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    def members(self, letter: str, cblas: bool) -> list[str]:
        """The member of `union arg` that carries each value passed."""
        if not cblas:
            # Each flag has a hidden length. C callers omit it, and garbage forwards harmlessly.
            lengths = ["integer" for parameter in self.parameters if parameter.kind == "flag"]
            own = ["result" if p.kind == "result" else "pointer" for p in self.parameters]
            return own + lengths
        layout = [] if self.family == "level1" else ["integer"]
        return layout + [parameter.cblas_member(letter) for parameter in self.parameters]

    def fields(self, letter: str, cblas: bool) -> dict[str, str]:
        """Where in a frame each argument lies."""
        fields = frame_fields(self.members(letter, cblas))
        own = fields[-len(self.parameters) :] if cblas else fields[: len(self.parameters)]
        return {name: own[i] for i, name in enumerate(self.arguments)}

    def size_fields(self, letter: str, cblas: bool) -> list[str]:
        """Three of them, with the last repeated if need be."""
        fields = self.fields(letter, cblas)
        found = [fields[p.name] for p in self.parameters if p.kind == "size"]
        return (found + found[-1:] * 2)[:3]

    def dimensions(self, letter: str, cblas: bool) -> list[str]:
        return [f"offsetof(struct frame, {field})" for field in self.size_fields(letter, cblas)]

    def stub(self, name: str, symbol: int, letter: str, cblas: bool) -> str:
        """A use of one of entry.S's macros."""
        if self.family not in ("level1", "level2"):
            return f"stub {name}, {symbol}"
        places = VALUES if cblas else POINTERS
        rows, cols, _ = (places[field] for field in self.size_fields(letter, cblas))
        words = sum("stack" in field for field in frame_fields(self.members(letter, cblas)))
        stub = f"short_stub {name}, {symbol}, {rows}, {cols}, {words | 1}"
        steps = ("incx", "incy") if self.family == "level1" else ()
        return ", ".join([stub, *(places[self.fields(letter, cblas)[step]] for step in steps)])


def read_table(path: Path) -> list[list[str]]:
    rows = (line.split() for line in path.read_text().splitlines())
    return [row for row in rows if row and not row[0].startswith("#")]


def routine_list(routines: list[Routine], arguments: list[str]) -> list[str]:
    types: dict[str, str] = {}
    for routine in routines:
        types[routine.name] = types.get(routine.name, "") + routine.types
    entries = " ".join(f'X({name.upper()}, "{name}", "{types[name]}")' for name in types)
    families = {routine.name: f"FAMILY_{routine.family.upper()}" for routine in routines}
    return [
        BANNER,
        "#pragma once",
        "/* X(ID, name, type letters) */",
        f"#define ROUTINE_LIST(X) {entries}",
        f"enum routine_id {{ {''.join(f'ROUTINE_{n.upper()}, ' for n in types)}ROUTINE_COUNT }};",
        f"enum family {{ {', '.join(f'FAMILY_{name.upper()}' for name in FAMILIES)} }};",
        "#define ROUTINE_FAMILIES {" + ", ".join(families.values()) + "}",
        f"enum arg_name {{ {''.join(f'ARG_{n.upper()}, ' for n in arguments)}ARG_COUNT }};",
        "#define ARG_WORDS {" + ", ".join(f'"{name}"' for name in arguments) + "}",
    ]


def frame_fields(members: list[str]) -> list[str]:
    """Where in `struct frame` each value lies, by the x86-64 calling convention."""
    words = (f"words[{i}]" if i < 6 else f"stack[{i - 6}]" for i in count())
    vectors = (f"vectors[{i}][0]" for i in count())
    places = {"fp32": vectors, "fp64": vectors, "result": repeat(RESULT)}
    return [next(places.get(member, words)) for member in members]


def passing_functions(number: int, members: list[str]) -> str:
    fields = [f"f->{field}" for field in frame_fields(members)]
    passed = [(i, member) for i, member in enumerate(members) if member != "result"]
    types = ", ".join(C_TYPES[member] for _, member in passed)
    returns = "double" if "result" in members else "void"

    def call(places: list[str], result: str) -> str:
        values = ", ".join(f"{places[i]}.{member}" for i, member in passed)
        store = f"*(double *){result} = " if "result" in members else ""
        return f"{store}(({returns} (*)({types}))target)({values});"

    result = f"v[{members.index('result')}].pointer" if "result" in members else ""
    copies = "".join(
        f"    v[{i}].pointer = (void *)&{field};\n"
        if member == "result"
        else f"    v[{i}] = {field};\n"
        for i, (member, field) in enumerate(zip(members, fields, strict=True))
    )
    return (
        f'_Static_assert({len(members)} <= ABI_MAX_VALUES, "too many arguments");\n'
        f"static void invoke_{number}(abi_function target, const union arg *v)\n"
        f"{{\n    {call([f'v[{i}]' for i in range(len(members))], result)}\n}}\n"
        f"READS_FRAME static uintptr_t pass_{number}(abi_function target, const struct frame *f)\n"
        f"{{\n    {call(fields, f'&f->{RESULT}')}\n    return ENTRY_DONE;\n}}\n"
        f"READS_FRAME static void take_{number}(const struct frame *f, union arg *v)\n"
        f"{{\n{copies}}}"
    )


def array(declaration: str, rows: list[str]) -> str:
    return declaration + "[] = {\n" + "".join(f"    {{{row}}},\n" for row in rows) + "};"


def spelling_row(interface: str, bits: str, pattern: str) -> str:
    prefix, mark, suffix = re.split("[{}]", pattern)
    int_bytes = 0 if bits == "?" else int(bits) // 8
    return f'"{prefix}", "{suffix}", {int_bytes}, {int(interface == "cblas")}, {int(mark == "A")}'


def exports(routines: list[Routine], spellings: list[list[str]]) -> tuple[list[str], list[str]]:
    """The lines of the C tables, and those that entry.S makes stubs of."""
    code, stubs = [BANNER, '#include "abi/symbol.h"'], [BANNER]
    descriptions = sorted({routine.description for routine in routines} - {"-"})
    code += [f"extern const struct routine {name}_routine;" for name in descriptions]
    passings: dict[tuple[str, ...], int] = {}
    signatures: list[str] = []
    symbols: list[str] = []
    for number, routine in enumerate(routines):
        places = ", ".join(f"[ARG_{n.upper()}] = {i}" for i, n in enumerate(routine.arguments, 1))
        code.append(f"static const uint8_t position_{number}[ARG_COUNT] = {{{places}}};")
        rows = [
            f'ARG_{p.name.upper()}, KIND_{p.kind.upper()}, "{p.letters}"'
            for p in routine.parameters
        ]
        code.append(array(f"static const struct parameter parameters_{number}", [*rows, "0"]))
        interfaces = (False, True) if routine.family.startswith("level") else (False,)
        description = "NULL" if routine.description == "-" else f"&{routine.description}_routine"
        spelled = spellings[:1] if routine.family == "linpack" else spellings
        for letter, cblas in ((t, c) for t in routine.types for c in interfaces):
            passing = passings.setdefault(tuple(routine.members(letter, cblas)), len(passings))
            for spelling, (interface, _, pattern) in enumerate(spelled):
                if cblas == (interface == "cblas"):
                    name = pattern.format(letter + routine.name, A=(letter + routine.name).upper())
                    stubs.append(routine.stub(name, len(symbols), letter, cblas))
                    symbols.append(f"{len(signatures)}, {spelling}")
            signatures.append(
                f"{description}, invoke_{passing}, position_{number}, "
                f"parameters_{number}, ROUTINE_{routine.name.upper()}, TYPE_{letter.upper()}, "
                f"{int(cblas)}, FAMILY_{routine.family.upper()}, "
                f"{passing}, {{{', '.join(routine.dimensions(letter, cblas))}}}"
            )
    code += [
        *(passing_functions(number, list(members)) for members, number in passings.items()),
        array(
            "const struct passing abi_passings", [f"pass_{i}, take_{i}" for i in passings.values()]
        ),
        array("const struct signature abi_signatures", signatures),
        f"const int abi_signature_count = {len(signatures)};",
        array("const struct spelling abi_spellings", [spelling_row(*row) for row in spellings]),
        f"const int abi_spelling_count = {len(spellings)};",
        array("const struct symbol abi_symbols", symbols),
        f"const int abi_symbol_count = {len(symbols)};",
        f"const struct binding *_Atomic abi_bindings[{len(symbols)}];",
    ]
    return code, stubs


def read_routines(tables: Path) -> list[Routine]:
    return [
        Routine(name, types, description, tuple(map(parse_parameter, words)), family)
        for family in FAMILIES
        for name, types, description, *words in read_table(tables / f"{family}.txt")
    ]


def main(tables: Path, out: Path) -> None:
    routines = read_routines(tables)
    arguments = sorted({name for routine in routines for name in routine.arguments})
    spellings = read_table(tables / "spellings.txt")
    out.mkdir(parents=True, exist_ok=True)
    (out / "routine_list.h").write_text("\n".join(routine_list(routines, arguments)) + "\n")
    code, stubs = exports(routines, spellings)
    (out / "symbols.c").write_text("\n".join(code) + "\n")
    (out / "stubs.inc").write_text("\n".join(stubs) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
