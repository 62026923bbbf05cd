#!/usr/bin/env python3
"""Times the CPU BLAS, NVBLAS, NVIDIA's libraries with data on the GPU, and liftblas, and checks
each result. Exits 1 on a wrong result, a crash, or a large call that liftblas did not offload."""

import argparse
import dataclasses
import datetime
import os
import re
import signal
import sys
import tempfile
import time
from pathlib import Path

import chart
from cases import Case, pattern, random_cases
from contenders import CONTENDERS, Contender, Machine, parse_variant
from measure import Limits, Turn
from results import Results, fault
from suites import EVERYONE, SUITES, Suite
from tables import render
from worker import Record

BUILD = Path(os.environ.get("LIFTBLAS_BUILD", Path(__file__).parent.parent / "build")).resolve()
DEFAULT_SUITES = ["gemm", "level3", "lapack", "every", "overhead", "octave", "hosts", "workloads"]


def positive(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "what",
        nargs="*",
        metavar="SUITE|CASE",
        help=f"{', '.join(SUITES)}; or a case such as dgemm:n=4096,beta=1 (see `bench/driver -h` "
        f"in the build folder) or octave.solve:n=2048. Default: {' '.join(DEFAULT_SUITES)}",
    )
    add("-k", "--match", type=pattern, default="", help="only cases that match this regex")
    add(
        "-c",
        "--contenders",
        help=f"only these of a suite's, with commas: nvblas, {', '.join(CONTENDERS)}",
    )
    add(
        "--variant",
        type=parse_variant,
        action="append",
        default=[],
        metavar="NAME:KEY=VALUE,...",
        help="one more liftblas column; a key is a setting, or a variable if it has capitals",
    )
    add(
        "--limit",
        type=positive,
        default=2.5,
        help="leave out a CPU or NVBLAS call that is estimated at more seconds than this (2.5)",
    )
    add("--timeout", type=positive, default=90, help="seconds after which a case has failed (90)")
    add("--deadline", type=positive, help="stop after this many seconds, and print what there is")
    add("--scale", type=positive, default=1, help="divide every size by this")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="of the CPU BLAS")
    add("--trace", action="store_true", help="record routes in every suite, at some cost in time")
    add("--count", type=int, default=300, help="routing: the number of cases (300)")
    add("--seed", type=int, default=1, help="routing: the seed (1)")
    add(
        "--cpu-ms", type=positive, default=60, help="routing: a case's most estimated CPU time (60)"
    )
    add("--python", default=sys.executable, help="the interpreter with NumPy, SciPy, scikit-learn")
    add(
        "-o",
        "--output",
        type=Path,
        default=BUILD / "bench/results.json",
        help="the JSON file; the tables go beside it as .txt, and the charts as .svg",
    )
    add(
        "--reuse",
        type=Path,
        action="append",
        default=[],
        help="start from an earlier JSON file; with no suite, only show it",
    )
    add("--list", action="store_true", help="print the cases and exit")
    options = parser.parse_args()

    for word in options.what:
        if word not in SUITES and ":" not in word:
            parser.error(f"unknown suite {word!r}; choose from {', '.join(SUITES)}")
        if Case(word).program not in ("driver", "octave", "r", "numpy"):
            parser.error(f"unknown host in {word!r}; choose from octave, r, numpy")
    for name in options.contenders.split(",") if options.contenders else ():
        if name not in (*CONTENDERS, "nvblas", *(variant.name for variant in options.variant)):
            parser.error(f"unknown contender {name!r}")
    return options


def choose_suites(options: argparse.Namespace) -> dict[str, Suite]:
    words = options.what or ([] if options.reuse else DEFAULT_SUITES)
    suites = {word: SUITES[word] for word in words if word in SUITES}
    if "routing" in suites and options.threads > 2:
        suites["routing-2"] = SUITES["routing-2"]
    for name in suites.keys() & {"routing", "routing-2"}:
        threads = suites[name].threads or options.threads
        drawn = random_cases(options.count, options.seed, threads, options.cpu_ms / 1e3)
        suites[name] = dataclasses.replace(suites[name], cases=drawn)
    if own := [word for word in words if word not in SUITES]:
        suites["cases"] = Suite(own, f"{EVERYONE} cupy")
    return {
        name: dataclasses.replace(
            suite,
            cases=[
                Case(c).scaled(options.scale).text for c in suite.cases if options.match.search(c)
            ],
            trace=suite.trace or options.trace,
        )
        for name, suite in suites.items()
    }


def choose_contenders(suite: Suite, options: argparse.Namespace) -> list[Contender]:
    """Variants follow liftblas itself, so that a deadline cuts off the rivals first."""
    chosen = [CONTENDERS[name] for name in suite.contenders.split()]
    if options.contenders:
        names = options.contenders.split(",")
        chosen = [c for c in chosen if c.name in names or (c.tile and "nvblas" in names)]
    return sorted([*chosen, *options.variant], key=lambda contender: contender.kind != "lift")


def run_suite(
    name: str, suite: Suite, machine: Machine, options: argparse.Namespace, results: Results
) -> None:
    limits = Limits(options.limit, options.timeout, options.scale)
    cases = [Case(text) for text in dict.fromkeys(suite.cases)]
    best_nvblas: dict[str, float] = {}
    kept: dict[tuple[str, str], Record] = {}
    contenders = choose_contenders(suite, options)
    for contender in contenders + [c for c in contenders if not c.profile] * (suite.rounds - 1):
        # A call on which the CPU library fails cannot be judged, and each crash costs a start-up.
        cases = [case for case in cases if not fault(kept.get(("route-cpu", case.text), {}))]
        started = time.monotonic()
        for measured in Turn(machine, suite, contender, limits, best_nvblas).run(cases):
            record = {"suite": name, "contender": contender.name} | measured
            if suite.must_offload and contender.kind == "lift" and options.scale <= 1:
                record["must_offload"] = "ms" in record and bool(machine.gpus or record["cuda"])
            earlier = kept.setdefault((contender.name, record["case"]), record)
            faster = record.get("ms", 0) <= earlier.get("ms", 0)
            if fault(record) or (faster and not fault(earlier)):
                kept[contender.name, record["case"]] = record
                results.add(record)
                results.save(options.output)
            outcome = fault(record) or record.get("skipped") or f"{record['ms']:.4g} ms"
            print(contender.name, record["case"], outcome, file=sys.stderr, flush=True)
        seconds = time.monotonic() - started
        results.header["seconds"][f"{name} {contender.name}"] = round(seconds, 1)


def main() -> int:
    options = parse_arguments()
    suites, results = choose_suites(options), Results()
    if options.list:
        print("\n".join(case for suite in suites.values() for case in suite.cases))
        return 0
    try:
        options.output.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"bench: {error}")
    results.load(options.reuse)
    if not suites:
        print(render(results), end="")
        return 0
    if not (BUILD / "bench/driver").exists():
        sys.exit(f"bench: no driver in {BUILD}/bench; install OpenBLAS and run make")

    for number in (signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, options.deadline or 0)
    stopped = False
    with tempfile.TemporaryDirectory() as scratch:
        machine = Machine(BUILD, options.python, options.threads, Path(scratch))
        results.header = {
            "date": datetime.date.today().isoformat(),
            "arguments": sys.argv[1:],
            "hardware": machine.describe(),
            "seconds": {},
        }
        try:
            for name, suite in suites.items():
                run_suite(name, suite, machine, options, results)
        except KeyboardInterrupt:
            stopped = True
    signal.setitimer(signal.ITIMER_REAL, 0)

    text = render(results) + ("Stopped before the end.\n" if stopped else "")
    results.save(options.output)
    options.output.with_suffix(".txt").write_text(text)
    for name in results.suites.keys() - {"routing", "routing-2", "overhead"}:
        chart.write(results, name, re.compile(""), options.output.with_suffix(f".{name}.svg"))
    chart.write(results, None, chart.README_CASES, options.output.with_suffix(".svg"))
    print(f"\n{text}Results are in {options.output}, with charts beside it")
    return int(stopped or any(map(fault, results.records())))


if __name__ == "__main__":
    sys.exit(main())
