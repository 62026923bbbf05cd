"""Runs a command under liftblas in a clean environment, and reads what liftblas said."""

import contextlib
import json
import os
import re
import signal
import subprocess
from collections import Counter
from dataclasses import dataclass

import pytest

import machine

MESSAGE = re.compile(r"liftblas\[(\d+)\]: (.*)\n")
TRACE = re.compile(r"(\w+)((?: \w+=-?\d+)*) (gpu|cpu) (\w+) ([\d.]+) ms ?(.*)")
NOT_INHERITED = ("LIFTBLAS_", "NVBLAS_", "STANDIN_", "XDG_", "LD_PRELOAD", "OMPI_", "SLURM_")
NOT_INHERITED += ("MPI_LOCAL", "MV2_", "PALS_")


@dataclass(frozen=True)
class Call:
    """One trace line."""

    pid: int
    routine: str  # "dgemm"
    sizes: dict  # {"m": 4, "n": 4, "k": 4}
    where: str  # "gpu" or "cpu"
    reason: str
    ms: float
    extra: str  # the words after the time


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str  # without liftblas's log lines
    warnings: list  # the text of each, without its prefix
    trace: list  # of Call
    report: list  # the JSON lines of report_file
    standin: list  # those of STANDIN_STATS: one for each process that initialised the stand-in

    def calls(self, routine=None, where=None):
        return [c for c in self.trace if routine in (None, c.routine) and where in (None, c.where)]

    def total(self, field, routine=None):
        """A field of the report, such as "gpu_calls", summed over processes."""
        return sum(row[field] for row in self.report if routine in (None, row["routine"]))

    def reasons(self, routine=None):
        """How often each reason occurs in the report."""
        rows = (row for row in self.report if routine in (None, row["routine"]))
        return sum((Counter(row["reasons"]) for row in rows), Counter())

    def assert_offloaded(self, *routines):
        """Each routine ran on the GPU at least once, and nothing drew a warning."""
        assert self.warnings == []
        for routine in routines:
            assert self.total("gpu_calls", routine) > 0, f"{routine}: {self.reasons(routine)}"


def parse_log(text):
    """Splits text into (trace, warnings, everything else)."""
    trace, warnings = [], []
    for pid, message in MESSAGE.findall(text):
        if match := TRACE.fullmatch(message):
            routine, words, where, reason, ms, extra = match.groups()
            sizes = {name: int(size) for name, size in re.findall(r"(\w+)=(\S+)", words)}
            trace.append(Call(int(pid), routine, sizes, where, reason, float(ms), extra))
        else:
            warnings.append(message)
    return trace, warnings, MESSAGE.sub("", text)


class Runner:
    """The `run` fixture. `cwd` and `home` (with the XDG folders) start empty and last one test.

        result = run([*machine.octave(), "--eval", "rand(99) * rand(99);"], route="gpu", tile=32)
        result.assert_offloaded("dgemm")

    A lower-case keyword is a setting: route_dgemm="cpu" sets LIFTBLAS_ROUTE_DGEMM. Any other is an
    environment variable, such as STANDIN_DEVICES=2. None unsets either.
    """

    def __init__(self, folder):
        self.cwd = folder / "cwd"
        self.home = folder / "home"
        self.report_file = folder / "report.jsonl"
        self.stats_file = folder / "standin.jsonl"
        self.cwd.mkdir()
        self.home.mkdir()

    def environment(self, *, via="preload", gpu=None, observe=True, **variables):
        """The environment of a run.

        via: "preload", "launcher" (the command gets build/liftblas in front) or "plain".
        gpu: "standin", "real" or "none". The default is the stand-in if a STANDIN_* control is
            given, else what LIFTBLAS_TEST_GPU says.
        observe: ask for the trace and the report file, unless keywords say otherwise.
        LD_PRELOAD is added after liftblas, and LD_LIBRARY_PATH before the stand-in.
        """
        env = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        env |= {
            "HOME": self.home,
            "XDG_CONFIG_HOME": self.home / ".config",
            "XDG_CACHE_HOME": self.home / ".cache",
            "PYTHONDONTWRITEBYTECODE": 1,
            "STANDIN_STATS": self.stats_file,
            "ASAN_OPTIONS": "detect_leaks=0:protect_shadow_gap=0:" + env.get("ASAN_OPTIONS", ""),
            "TSAN_OPTIONS": "halt_on_error=1:die_after_fork=0:atexit_sleep_ms=0:"
            + env.get("TSAN_OPTIONS", ""),
        }
        if observe:
            env |= {"LIFTBLAS_LOG": "trace", "LIFTBLAS_REPORT_FILE": self.report_file}

        if gpu is None:
            controlled = any(name.startswith("STANDIN_") for name in variables)
            gpu = "standin" if controlled else machine.GPU
        if gpu != "real":
            env["CUDA_VISIBLE_DEVICES"] = {"none": "", "standin": None}[gpu]
        env["LD_LIBRARY_PATH"] = join_paths(
            variables.pop("LD_LIBRARY_PATH", None),
            gpu == "standin" and machine.STANDIN,
            env.get("LD_LIBRARY_PATH"),
        )
        env["LD_PRELOAD"] = join_paths(
            *machine.sanitizer_runtimes(),
            via == "preload" and machine.LIBRARY,
            variables.pop("LD_PRELOAD", None),
        )
        for name, value in variables.items():
            env[f"LIFTBLAS_{name.upper()}" if name.islower() else name] = value
        return {name: str(value) for name, value in env.items() if value is not None}

    def __call__(self, command, *, stdin="", timeout=120, check=True, via="preload", **options):
        """Runs to the end. With `check`, a non-zero exit fails the test. See `environment`."""
        command = [machine.LAUNCHER, *command] if via == "launcher" else command
        self.report_file.unlink(missing_ok=True)
        self.stats_file.unlink(missing_ok=True)
        with subprocess.Popen(
            list(map(str, command)),
            env=self.environment(via=via, **options),
            cwd=self.cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired as late:
                said = (late.stderr or b"").decode(errors="replace")
                pytest.fail(f"{command} still ran after {timeout} s\n{said[-3000:]}")
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

        trace, warnings, rest = parse_log(stderr)
        if check and process.returncode != 0:
            said = "\n".join([stdout[-3000:], rest[-6000:], *warnings, *map(str, trace[-5:])])
            pytest.fail(f"{command} exited with {process.returncode}\n{said}")
        report, stats = read_json_lines(self.report_file), read_json_lines(self.stats_file)
        return Result(process.returncode, stdout, rest, warnings, trace, report, stats)


def build(run, source, *flags, name="program", compiler=("cc", "-xc")):
    """Compiles a source text into the run's working folder."""
    program = run.cwd / name
    command = [*compiler, "-", "-xnone", "-o", program, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return program


def read_json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def join_paths(*paths):
    return os.pathsep.join(str(path) for path in paths if path) or None
