"""Runs a command under `liftblas --report`, and reads the head of the report."""

import re
from dataclasses import dataclass

from harness import Result

PARTS = {
    "calls on the GPU": "gpu",
    "calls on the CPU": "cpu",
    "routines that are not covered": "uncovered",
    "calls that bypass liftblas": "bypassing",
    "the program's own code": "own",
}
ROUTINE = re.compile(r"(?m)^    (\w+) +([\d.]+) s +\d+%  (\d+) calls?(?:, and ([\d.]+) s more)?")
ROUNDING_S = 0.003  # of a sum of a few printed figures


@dataclass
class Routine:
    seconds: float
    calls: int
    inner_s: float


@dataclass
class Summary:
    result: Result
    wall_s: float
    parts: dict  # {"gpu": seconds, ...}
    routines: dict  # those that are named in the head, the longest first
    cards: dict  # {"H100 SXM": seconds, ...}
    advice: list  # of (seconds, the cause and the remedy)

    def calls(self):
        return {name: routine.calls for name, routine in self.routines.items()}

    def covered_calls(self, routine):
        """(on the GPU, on the CPU), from the table."""
        words = re.search(rf"(?m)^{routine} (.*)", self.result.stderr)[1].split()
        return int(words[0]), int(words[3])


def read(result):
    text = result.stderr
    assert result.warnings.count("report") == 1
    parts = re.findall(r"(?m)^  (\S.*?) +([\d.]+) s +\d+%$", text)
    advice = re.findall(r"(?m)^  ([\d.]+) s went to (.*\n.*)", text)
    return Summary(
        result,
        float(re.search(r"(?m)^wall time +([\d.]+) s$", text)[1]),
        {PARTS[label]: float(seconds) for label, seconds in parts},
        {n: Routine(float(s), int(c), float(i or 0)) for n, s, c, i in ROUTINE.findall(text)},
        {n: float(s) for n, s in re.findall(r"(?m)^  (\S.*?) +([\d.]+) s +[\d.]+x$", text)},
        [(float(seconds), words) for seconds, words in advice],
    )


def report(run, command, **options):
    return read(run(["--report", *command], via="launcher", **{"observe": False, **options}))
