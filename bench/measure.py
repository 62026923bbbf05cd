"""Takes one contender through a suite's cases, in as few processes as possible."""

import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from cases import Case
from contenders import Contender, Machine
from suites import Suite
from worker import Record, Worker, WorkerError

SLOW_CALL_MS = 250  # a rival's first call that takes longer is not repeated
START_UP_PATIENCE_MS = 4000  # after this much work, liftblas is not going to start CUDA


@dataclass(frozen=True)
class Limits:
    call_seconds: float  # a rival's call that is estimated to take longer is left out
    timeout_seconds: float
    scale: float


def call_host(worker: Worker, case: Case) -> Record:
    record = worker.ask(f"{case.name} {case.options.get('n', 0)}")
    single = case.name in ("headline", "sproduct", "network")
    return record | {"ok": record["error"] <= (1e-3 if single else 1e-8)}


def repeat_host(worker: Worker, case: Case, once_ms: float) -> Record:
    first = call_host(worker, case)
    calls = [first] if first["ms"] > once_ms else []
    while len(calls) < 5 and sum(call["ms"] for call in calls) < SLOW_CALL_MS:
        calls.append(call_host(worker, case))
    times = [call["ms"] for call in calls]
    return (first | calls[-1]) | {
        "ms": statistics.median_low(times),
        "best_ms": min(times),
        "first_ms": first["ms"],
        "reps": len(times),
        "ok": all(call["ok"] for call in (first, *calls)),
    }


@dataclass
class Turn:
    """`best_nvblas` holds each case's best time so far, for all turns of a suite."""

    machine: Machine
    suite: Suite
    contender: Contender
    limits: Limits
    best_nvblas: dict[str, float]

    def start(self, program: str) -> Worker:
        settings = {"LIFTBLAS_LOG": "trace"} if self.suite.trace else {}
        if self.suite.threads:
            settings["OPENBLAS_NUM_THREADS"] = str(self.suite.threads)
        command, env = self.machine.launch(self.contender, program, settings)
        return Worker(command, env, self.limits.timeout_seconds)

    def warm_up(self, worker: Worker, cases: list[Case]) -> None:
        """Gets threads started and libraries loaded."""
        program = cases[0].program

        def call(routine: str, workload: str, n: int) -> float:
            n = max(8, int(n / self.limits.scale))
            line = f"{routine}:n={n},once=0" if program == "driver" else f"{workload} {n}"
            return float(worker.ask(line)["ms"])

        def start_library(library: str, routine: str, workload: str) -> bool:
            """liftblas loads it once the missed savings cover its start-up."""
            spent_ms = 0.0
            for n in (1024, 2048, 3072, *[4096] * 12):
                if worker.has_loaded(library) or spent_ms > START_UP_PATIENCE_MS:
                    break
                spent_ms += call(routine, workload, n)
            return worker.has_loaded(library)

        if program == "overhead":
            return
        call("dgemm", "product", 1024)
        if self.contender.kind == "nvblas" and program == "driver":
            for name in sorted({case.name for case in cases}):
                call(name, "", 1024)
        if self.contender.kind == "lift" and not self.contender.uses_cpu:
            started = start_library("libcublas", "dgemm", "product")
            if started:  # the CPU keeps the calls for a while after that
                for n in [4096] * 8 if self.machine.gpus else [2048]:
                    call("dgemm", "product", n)
            if started and not all(case.is_level3 for case in cases):
                start_library("libcusolver", "dsyevd", "eigen")

    def too_slow(self, case: Case, on_gpu: bool) -> bool:
        contender = self.contender
        if case.program != "driver" or self.suite.table == "routing":
            return False
        if contender.kind == "nvblas":
            seconds = case.seconds(0, contender.tile, 25e9 if contender.pinned else 8e9)
        else:
            seconds = 0 if on_gpu else case.seconds(self.machine.threads)
        return seconds > self.limits.call_seconds

    def time_warm(self, worker: Worker, case: Case) -> Record:
        once_ms, text = math.inf, case.text
        if self.contender.uses_cpu or self.contender.kind == "nvblas":
            once_ms = SLOW_CALL_MS
        if self.contender.profile:
            once_ms = 0
        if case.program == "overhead":
            return worker.ask(case.name)
        if case.program != "driver":
            return repeat_host(worker, case, once_ms)
        if self.contender.kind == "nvblas":
            # It exports Fortran names only, and gets the same problem through those.
            text = re.sub(r",cblas=\w+|cblas=\w+,", "", text)
            once_ms = min(once_ms, max(50, 2 * self.best_nvblas.get(case.text, math.inf)))
        record = worker.ask(f"{text},once={once_ms}{self.suite.driver_options}")
        if self.contender.kind == "nvblas" and record.get("ok"):
            self.best_nvblas[case.text] = min(
                record["ms"], self.best_nvblas.get(case.text, math.inf)
            )
        return record

    def run_warm(self, cases: list[Case]) -> Iterator[Record]:
        """A crash costs one case, and a new process takes the rest."""
        while cases:
            with self.start(cases[0].program) as worker:
                try:
                    self.warm_up(worker, cases)
                except WorkerError as error:
                    key = (
                        "failed"
                        if self.machine.gpus or self.contender.kind == "lift"
                        else "skipped"
                    )
                    yield from ({"case": case.text, key: f"at start: {error}"} for case in cases)
                    return
                try:
                    while cases:
                        case, *cases = cases
                        cuda = worker.has_loaded("libcublas")
                        if self.too_slow(case, cuda):
                            yield {"case": case.text, "skipped": "over the limit"}
                        else:
                            yield {"case": case.text, "cuda": cuda} | self.time_warm(worker, case)
                except WorkerError as error:
                    yield {"case": case.text, "failed": str(error)}

    def run_cold(self, case: Case) -> Iterator[Record]:
        with self.start(case.program) as worker:
            try:
                record = {"case": case.text} | call_host(worker, case)
                record["cuda"] = worker.has_loaded("libcuda")
                if "whole" in case.options:
                    record["ms"] = worker.finish()
                yield record
                if case.options.get("cold") == "2":
                    yield record | call_host(worker, case) | {"case": f"{case.text} second"}
            except WorkerError as error:
                yield {"case": case.text, "failed": str(error)}

    def run(self, cases: list[Case]) -> Iterator[Record]:
        for program in dict.fromkeys(case.program for case in cases):
            mine = [c for c in cases if c.program == program and self.contender.serves(c)]
            if lack := self.machine.lacks(self.contender, program):
                yield from ({"case": case.text, "skipped": lack} for case in mine)
                continue
            cold = [case for case in mine if case.options.keys() & {"cold", "whole"}]
            yield from self.run_warm([case for case in mine if case not in cold])
            for case in cold:
                yield from self.run_cold(case)
