#!/usr/bin/env python3
"""Times the whole programs of bench/programs, each as a fresh process from its start to its exit.
liftblas has its default settings, whatever the environment and the config files say. Exits 1 on a
wrong result, a crash, or a run under liftblas that passes the time limit."""

import argparse
import datetime
import json
import math
import os
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import chart
from cases import Case, pattern
from contenders import CONTENDERS, Contender, Machine, parse_variant
from results import Results, Row, fault
from run import BUILD, positive
from worker import Record, Worker, WorkerError

PROGRAMS = Path(__file__).resolve().parent / "programs"

# Pinning pays for large calls only, so NVBLAS gets a run with it and one without.
DEFAULT_CONTENDERS = "cpu,route-cpu,nvblas-8192pin,nvblas-8192,lift"

# Each gain is the time of the first column over that of the second.
GAINS = {
    "launcher": ("cpu", "route-cpu"),
    "GPU": ("route-cpu", "lift"),
    "both": ("cpu", "lift"),
    "vs NVBLAS": ("nvblas", "lift"),
}
LEGEND = """\
Seconds, then gains. launcher: cpu / route-cpu, which needs no GPU. GPU: route-cpu / lift.
both: cpu / lift. nvblas is the best of its settings, and cannot intercept pip's NumPy."""


@dataclass(frozen=True)
class Host:
    name: str  # that of its folder
    suffix: str
    program: str  # what Machine calls it

    def scripts(self) -> dict[str, Path]:
        paths = sorted((PROGRAMS / self.name).glob(f"*{self.suffix}"))
        return {f"{self.name}.{path.stem}": path for path in paths if path.stem != "common"}


HOSTS = {
    host.name: host
    for host in (
        Host("python", ".py", "numpy"),
        Host("octave", ".m", "octave"),
        Host("r", ".R", "r"),
    )
}


def judge(answer: Record) -> Record:
    """Each check is an error and its limit. A NaN is over any limit."""
    wrong = [
        f"{error} in {name}, for a limit of {limit}"
        for name, (error, limit) in answer["checks"].items()
        if not float(error) <= float(limit)
    ]
    return answer | ({"ok": False, "error": "; ".join(wrong)} if wrong else {"ok": True})


def time_process(command: list[str], env: dict[str, str], limit_seconds: float) -> Record:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with Worker(command, env, limit_seconds) as worker:
        try:
            record = judge(worker.ask(""))
            worker.timeout_seconds -= time.perf_counter() - worker.started
        except WorkerError as error:
            record = {"failed": str(error)}
        ms = worker.finish()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)

    status = worker.process.returncode
    if status == -signal.SIGKILL and ms >= 1e3 * limit_seconds and record.get("ok", True):
        return {"late": True}
    if status != 0:
        return {"failed": f"exit {status} after its result"} | record
    return record | {
        "ms": ms,
        "user_seconds": after.ru_utime - before.ru_utime,
        "system_seconds": after.ru_stime - before.ru_stime,
        "page_faults": after.ru_minflt - before.ru_minflt,
    }


def column_of(contender: Contender) -> str:
    return "nvblas" if contender.kind == "nvblas" else contender.name


def seconds(row: Row, column: str) -> float:
    """NaN unless it ran and was right."""
    record = record_of(row, column)
    return record["ms"] / 1e3 if "ms" in record and not fault(record) else math.nan


def record_of(row: Row, column: str) -> Record:
    if column != "nvblas":
        return row.records.get(column, {})
    tried = (name for name in row.records if name.startswith("nvblas"))
    return row.records.get(row.best_nvblas() or next(tried, ""), {})


def figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.2f}"


class Table:
    def __init__(self, contenders: list[Contender], with_calls: bool) -> None:
        self.columns = list(dict.fromkeys(map(column_of, contenders)))
        others = [c.name for c in contenders if c.name not in DEFAULT_CONTENDERS.split(",")]
        gains = GAINS | {f"cpu/{name}": ("cpu", name) for name in others}
        self.gains = {title: pair for title, pair in gains.items() if set(pair) <= {*self.columns}}
        self.calls = {"GPU calls": "gpu_seconds", "CPU calls": "cpu_seconds"} if with_calls else {}
        self.titles = [*self.columns, *self.gains, *self.calls]

    def line(self, label: str, cells: list[str]) -> None:
        widths = (max(len(title), 7) + 2 for title in self.titles)
        print(label.ljust(28) + "".join(map(str.rjust, cells, widths)), flush=True)

    def cell(self, row: Row, column: str) -> str:
        record = record_of(row, column)
        if record.get("late"):
            return "late"
        if fault(record):
            return "FAIL" if "failed" in record else "WRONG"
        return figure(seconds(row, column))

    def gain(self, row: Row, title: str) -> float:
        slower, faster = self.gains[title]
        return seconds(row, slower) / seconds(row, faster)

    def row(self, row: Row) -> None:
        calls = row.records.get("lift+report", {})
        self.line(
            row.case,
            [self.cell(row, column) for column in self.columns]
            + [figure(self.gain(row, title)) for title in self.gains]
            + [figure(calls.get(key, math.nan)) for key in self.calls.values()],
        )
        for name, record in row.records.items():
            if remark := fault(record) or record.get("warning"):
                print(f"    {name}: {remark}", flush=True)

    def means(self, rows: list[Row]) -> None:
        """A gain's mean leaves out the rows that lack it, so their number is given too."""
        gains = [[self.gain(row, title) for row in rows] for title in self.gains]
        known = [[gain for gain in column if not math.isnan(gain)] for column in gains]
        summaries: dict[str, Callable[[list[float]], str]] = {
            "geometric mean": lambda column: figure(statistics.geometric_mean(column)),
            "least": lambda column: figure(min(column)),
            "programs": lambda column: str(len(column)),
        }
        for label, summary in summaries.items() if any(known) else ():
            cells = [summary(column) if column else "-" for column in known]
            self.line(f"  {label}", [""] * len(self.columns) + cells)


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.machine = Machine(BUILD, options.python, options.threads, scratch)
        env = {k: v for k, v in self.machine.env.items() if not k.startswith("LIFTBLAS_")}
        self.machine.env = env | {"LIFTBLAS_CONFIG": os.devnull}
        self.table = Table(options.contenders, options.calls)
        self.results = Results()
        self.results.header = {
            "date": datetime.date.today().isoformat(),
            "arguments": sys.argv[1:],
            "hardware": self.machine.describe(),
        }

    def time(
        self, host: Host, words: list[str], contender: Contender, limit: float, **settings: str
    ) -> Record:
        if not contender.serves(Case(f"{host.program}.script")):
            return {"skipped": "not intercepted"}
        if lack := self.machine.lacks(contender, host.program):
            return {"skipped": lack}
        command, env = self.machine.launch_script(contender, host.program, words, settings)
        record = time_process(command, env, limit)
        if record.get("late"):
            record["failed" if contender.kind == "lift" else "skipped"] = f"over {limit:.3g} s"
        return record

    def count_calls(self, host: Host, words: list[str]) -> Record:
        """In a run of its own, since a report reads the clock at every call."""
        path = self.machine.scratch / "report.jsonl"
        path.write_text("")
        record = self.time(
            host, words, CONTENDERS["lift"], self.options.timeout, LIFTBLAS_REPORT_FILE=str(path)
        )
        if not record.get("ok"):
            return record
        report = [json.loads(line) for line in path.read_text().splitlines()]
        routines = [line for line in report if "gpu_calls" in line]
        totals = {key: sum(line[key] for line in routines) for key in self.table.calls.values()}
        return record | totals | {"report": report}

    def run_program(self, host: Host, name: str, script: Path) -> Row:
        options, row = self.options, Row(name)
        words = [script.name, options.size]

        def keep(contender: str, record: Record) -> None:
            labels = {"suite": host.name, "case": name, "size": options.size}
            row.records[contender] = labels | {"contender": contender} | record
            self.results.add(row.records[contender])
            self.results.save(options.output)

        if options.warm_up:
            self.time(host, [script.name, "tiny"], CONTENDERS["cpu"], options.timeout)
        for contender in options.contenders:
            limit = options.timeout
            if contender.kind == "nvblas" and row.best_nvblas():
                limit = seconds(row, "nvblas")
            keep(contender.name, self.time(host, words, contender, limit))
        if options.calls:
            keep("lift+report", self.count_calls(host, words))
        return row

    def run_host(self, host: Host, scripts: dict[str, Path]) -> None:
        if lack := self.machine.lacks(CONTENDERS["cpu"], host.program):
            print(f"\n{host.name}: {lack}", flush=True)
            return
        os.chdir(PROGRAMS / host.name)  # where the programs find common.R and common.m
        print()
        self.table.line(f"{host.name}, {self.options.size}", self.table.titles)
        rows = []
        try:
            for name, script in scripts.items():
                rows.append(self.run_program(host, name, script))
                self.table.row(rows[-1])
        finally:
            self.table.means(rows)

    def run(self) -> None:
        if self.options.warm_up:  # reads CUDA's libraries into the page cache
            command = [str(BUILD / "liftblas"), "doctor"]
            subprocess.run(command, env=self.machine.env, capture_output=True, check=False)
        print(LEGEND)
        for host, scripts in self.options.scripts.items():
            self.run_host(host, scripts)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("hosts", nargs="*", metavar="HOST", help=f"{', '.join(HOSTS)}; all by default")
    add("-k", "--match", type=pattern, default="", help="only programs that match this regex")
    add(
        "--size",
        choices=("tiny", "small", "large"),
        default="small",
        help="small, the default, is meant for 1 to 4 s on 16 cores; large is ten times the work",
    )
    add("-c", "--contenders", help=f"with commas ({DEFAULT_CONTENDERS}, and the variants)")
    add(
        "--variant",
        type=parse_variant,
        action="append",
        default=[],
        metavar="NAME:KEY=VALUE,...",
        help="one more contender: liftblas with these settings, as in run.py",
    )
    add("--calls", action="store_true", help="one more run, for the seconds in GPU and CPU calls")
    add("--timeout", type=positive, default=120, help="seconds after which a run is ended (120)")
    add(
        "--no-warm-up",
        dest="warm_up",
        action="store_false",
        help="leave out the untimed runs that read the hosts' and CUDA's files from disk",
    )
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="of the CPU BLAS")
    add("--python", default=sys.executable, help="the interpreter with NumPy, SciPy, scikit-learn")
    add(
        "-o",
        "--output",
        type=Path,
        default=BUILD / "bench/programs.json",
        help="JSON; the chart goes beside it",
    )
    add("--list", action="store_true", help="print the programs and exit")
    options = parser.parse_args()

    if unknown := set(options.hosts) - set(HOSTS):
        parser.error(f"unknown host {unknown.pop()!r}; choose from {', '.join(HOSTS)}")
    options.scripts = {}
    for host in (HOSTS[name] for name in options.hosts or HOSTS):
        if chosen := {n: path for n, path in host.scripts().items() if options.match.search(n)}:
            options.scripts[host] = chosen
    if not options.scripts:
        parser.error(f"no program matches {options.match.pattern!r}")

    variants = {variant.name: variant for variant in options.variant}
    known = {n: c for n, c in CONTENDERS.items() if c.kind in ("cpu", "lift", "nvblas")} | variants
    names = (options.contenders or ",".join([DEFAULT_CONTENDERS, *variants])).split(",")
    if unknown := set(names) - set(known):
        parser.error(f"unknown contender {unknown.pop()!r}; choose from {', '.join(known)}")
    options.contenders = [known[name] for name in dict.fromkeys(names)]

    # The programs run in their own folders.
    options.output = options.output.absolute()
    if python := shutil.which(options.python):
        options.python = str(Path(python).absolute())
    return options


def main() -> int:
    options = parse_arguments()
    if options.list:
        print("\n".join(name for scripts in options.scripts.values() for name in scripts))
        return 0
    if not (BUILD / "liftblas").exists():
        sys.exit(f"bench: no liftblas in {BUILD}; run make")
    try:
        options.output.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"bench: {error}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        try:
            bench.run()
        except KeyboardInterrupt:
            sys.exit("Stopped before the end.")
    if not bench.results.records():
        sys.exit("bench: none of these hosts is installed")
    chart.write_programs(bench.results, options.output.with_suffix(".svg"))
    print(f"\nResults are in {options.output}")
    return int(any(map(fault, bench.results.records())))


if __name__ == "__main__":
    sys.exit(main())
