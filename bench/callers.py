#!/usr/bin/env python3
"""Times many callers on one card, one caller beside another job, and CUDA's start. Every run is a
fresh program, whose exit counts too. Exits 1 on a wrong result or a crash."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from cases import pattern
from contenders import CONTENDERS, HOSTS, Machine
from run import BUILD, positive
from worker import Record

TASKS = ("gemm", "solve", "cholesky", "eigh", "svd")
SIZES = (200, 600, 1500, 3000)
CROWDS = ("1 threads", "4 threads", "4 processes", "16 threads", "16 processes")
COLUMNS = ("cpu", "route-cpu", "route-gpu", "lift")
LOOPS = ("gemm 2500 60", "eigh 800 40", "svd 800 25", "solve 2500 40")
WORST_ERROR = 1e-9


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.cores = len(os.sched_getaffinity(0))
        self.machine = Machine(BUILD, options.python, self.cores, scratch)
        self.machine.commands |= {
            "workers": [options.python, str(HOSTS / "workers.py")],
            "mclapply": ["Rscript", "--vanilla", str(HOSTS / "workers.R")],
        }
        self.machine.overrides = {"workers": {}}

    def chosen(self, cases: Iterator[str] | tuple[str, ...]) -> list[str]:
        return [case for case in cases if self.options.match.search(case)]

    def run(self, contender: str, words: str, threads: int, program: str = "workers") -> Record:
        command, env = self.machine.launch(CONTENDERS[contender], program, {})
        env["OPENBLAS_NUM_THREADS"] = str(threads)
        said = subprocess.run(
            [*command, *words.split()], env=env, stdout=subprocess.PIPE, check=True
        )
        ended = time.monotonic()
        record: Record = json.loads(said.stdout)
        if not record["error"] < WORST_ERROR:
            sys.exit(f"bench: {words} under {contender} is off by {record['error']}")
        if "began" in record:
            record["seconds"] = record.get("ended", ended) - record["began"]
        return record

    def compare(self, label: str, records: dict[str, Record]) -> None:
        rates = {name: record["calls"] / record["seconds"] for name, record in records.items()}
        ours, others = rates["lift"], [rate for name, rate in rates.items() if name != "lift"]
        better = max(others[1:] or others)
        cells = "".join(f"{rates[name]:10.1f}" if name in rates else " " * 10 for name in COLUMNS)
        contexts = records["lift"].get("contexts", "")
        print(f"{label:30}{cells}{ours / rates['cpu']:9.2f}{ours / better:10.2f}{contexts:>9}")

    def heading(self, title: str) -> None:
        columns = "".join(f"{name:>10}" for name in COLUMNS)
        print(f"\n{title + ', calls/s':30}{columns}{'/ cpu':>9}{'/ better':>10}{'contexts':>9}")

    def cell(self, case: str) -> None:
        threads = max(self.cores // int(case.split()[2]), 1)
        records = {}
        for name in self.options.contenders:
            seconds = (
                self.options.cpu_seconds if CONTENDERS[name].uses_cpu else self.options.seconds
            )
            records[name] = self.run(name, f"grid {case} {seconds}", threads)
        self.compare(case, records)

    def grid(self) -> None:
        self.heading("grid")
        for case in self.chosen(
            f"{t} {n} {c}" for c, t, n in itertools.product(CROWDS, TASKS, SIZES)
        ):
            self.cell(case)

    def neighbour(self) -> None:
        self.heading("beside a job")
        command = [*self.machine.commands["workers"], "saturate"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
            try:
                if not (job.stdout and job.stdout.readline()):
                    sys.exit("bench: the other job needs CuPy and a GPU")
                for case in self.chosen(f"{t} {n} 1 threads" for t in TASKS for n in SIZES):
                    self.cell(case)
            finally:
                job.kill()

    def pools(self) -> None:
        self.heading("pools")
        names = self.options.contenders
        for case in self.chosen(("cross_validate 1000 200 1200", "cross_validate 4000 1000 64")):
            self.compare(case, {name: self.run(name, case, 1) for name in names})
        for case in self.chosen(("mclapply 400 1200", "mclapply 2000 32")):
            words = case.partition(" ")[2]
            self.compare(case, {name: self.run(name, words, 1, "mclapply") for name in names})

    def start(self) -> None:
        print(f"\n{'loop, seconds':30}{'cpu':>10}{'cold':>10}{'running':>10}")
        for case in self.chosen(LOOPS):
            runs = (("cpu", 0), ("lift", 0), ("lift", 1))
            records = [
                self.run(name, f"loop {case} {running}", self.cores) for name, running in runs
            ]
            print(f"{case:30}" + "".join(f"{record['seconds']:10.2f}" for record in records))
        for case in self.chosen(f"quit_early eigh 800 {delay}" for delay in (0, 0.1, 0.2, 0.3, 1)):
            print(f"{case:30}{self.run('lift', case, self.cores)['seconds']:20.2f}")


def main() -> None:
    parts = ("grid", "neighbour", "pools", "start")
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; all by default")
    add("-k", "--match", type=pattern, default="", help="only rows that match this regex")
    add("--seconds", type=positive, default=4, help="for which workers take calls (4)")
    add("--cpu-seconds", type=positive, default=4, help="the same where CUDA never starts (4)")
    add("--without", action="append", default=[], choices=COLUMNS[1:3], help="leave a column out")
    add("--python", default=sys.executable, help="the interpreter with NumPy and scikit-learn")
    options = parser.parse_args()
    options.contenders = [name for name in COLUMNS if name not in options.without]
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for part in options.parts or parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
