#!/usr/bin/env python3
"""Fit the cost model's weights to results of bench/run.py, and write src/dispatch/weights.inc.

Usage: fit.py BUILD_FOLDER RESULTS.json...
Build the target `terms` first. The results must come from hardware with the rates in terms.c.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Array = NDArray[np.float64]
SOURCE = Path(__file__).resolve().parent.parent / "src"
PHASES = re.findall(r"^ +(PHASE_\w+),", (SOURCE / "routines/cost.h").read_text(), re.MULTILINE)
SIDES = {"route-cpu": "cpu", "cpu": "cpu", "route-gpu": "gpu", "lift": "gpu"}

# Where a weight goes if the results say little about it, and how hard it is pulled there.
PRIOR = {"cpu": [1.5, 0.02, 0.003, 1, 1, 0.05, 3], "gpu": [2, 0.1, 0.1, 1, 0.05, 20, 0.3]}
PULL = 0.07


@dataclass
class Sample:
    case: str
    threads: int
    seconds: dict[str, float]
    floor: dict[str, float] = field(default_factory=dict)
    terms: dict[str, Array] = field(default_factory=dict)


def read_samples(path: Path) -> list[Sample]:
    results = json.loads(path.read_text())
    seconds: dict[str, dict[str, float]] = defaultdict(dict)
    for record in results["results"]:
        side = SIDES.get(record["contender"])
        if side and record.get("ok") and record.get("route", side).startswith(side):
            seconds[record["case"]].setdefault(side, record["ms"] / 1e3)
    threads = results["hardware"]["blas_threads"]
    return [Sample(case, threads, times) for case, times in seconds.items() if "." not in case]


def add_terms(build: Path, sample: Sample) -> bool:
    env = {
        "LD_PRELOAD": str(build.resolve() / "bench/libterms.so"),
        "LIFTBLAS_LOG": "trace",
        "FIT_THREADS": str(sample.threads),
    }
    command = [str(build / "bench/driver"), sample.case]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, check=False)
    if not done.stdout.startswith(b"terms"):
        return False
    floor, *values = map(float, done.stdout.split()[1:])
    terms = np.zeros((len(PHASES), 2, len(PRIOR["cpu"])))
    for kind, *row in np.reshape(values, (-1, 1 + terms[0].size)):
        terms[int(kind)] += np.reshape(row, terms[0].shape)
    sample.floor = {"cpu": 0, "gpu": floor}
    sample.terms = {"cpu": terms[:, 0].ravel(), "gpu": terms[:, 1].ravel()}
    return True


def fit(samples: list[Sample], side: str) -> Array:
    """Least squares on the logarithms. Calls near the crossover count most."""
    # OpenBLAS builds gemmt from gemv, which says nothing of other libraries.
    used = [s for s in samples if side in s.seconds and not (side == "cpu" and "gemmt" in s.case)]
    terms = np.array([s.terms[side] for s in used])
    floor = np.array([s.floor[side] for s in used])
    seconds = np.array([s.seconds[side] for s in used])
    lead = np.log([max(s.seconds.values()) / min(s.seconds.values()) for s in used])
    weight = np.maximum(1 / (1 + lead**2 / 4), 0.4) * np.where(seconds > 30e-6, 1, 0.2)
    prior = np.log(np.tile(PRIOR[side], len(PHASES)))
    lowest = np.full((len(PHASES), len(PRIOR[side])), -np.inf)
    if side == "cpu":
        lowest[:, 0] = np.log(0.9)  # nothing runs much faster than gemm

    def misfit(logs: Array) -> Array:
        errors = weight * np.log((floor + terms @ np.exp(logs)) / seconds)
        return np.concatenate([errors, PULL * (logs - prior)])

    found = least_squares(misfit, prior, bounds=(lowest.ravel(), np.inf), loss="soft_l1")
    print(f"{side}: {len(used)} calls, typically off by {np.std(found.fun[: len(used)]):.0%}")
    return np.reshape(np.exp(found.x) * terms.any(axis=0), lowest.shape)


def write_weights(samples: list[Sample]) -> None:
    lines = ["/* Written by bench/fit.py: for each phase, the CPU's weights and the GPU's. */"]
    for phase, *rows in zip(PHASES, fit(samples, "cpu"), fit(samples, "gpu"), strict=True):
        cpu, gpu = (", ".join(f"{float(f'{value:.2g}'):g}" for value in row) for row in rows)
        if rows[0].any():
            lines += [f"[{phase}] = {{{{{cpu}}},", f"    {{{gpu}}}}},"]
    (SOURCE / "dispatch/weights.inc").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    everything = [sample for name in sys.argv[2:] for sample in read_samples(Path(name))]
    write_weights([sample for sample in everything if add_terms(Path(sys.argv[1]), sample)])
