#!/usr/bin/env python3
"""Fit the cost model's weights to results of bench/run.py, and write src/dispatch/weights.inc.

Usage: fit.py BUILD_FOLDER RESULTS.json...
Build the target `terms` first. The results must come from hardware with the rates in terms.c, and
hold some thousand calls of the routing suite, on few and on many threads, and the suites
`long` and `every`.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Array = NDArray[np.float64]
WEIGHTS = Path(__file__).resolve().parent.parent / "src/dispatch/weights.inc"
SIDES = {"route-cpu": "cpu", "cpu": "cpu", "route-gpu": "gpu", "lift": "gpu"}


@dataclass
class Sample:
    row: tuple[str, str]  # the routine and its form
    side: str
    seconds: float
    floor: float
    terms: Array
    importance: float


def read_samples(build: Path, path: Path) -> Iterator[Sample]:
    results = json.loads(path.read_text())
    cases: dict[str, dict[str, float]] = defaultdict(dict)
    for record in results["results"]:
        side = SIDES.get(record["contender"])
        usable = side and record.get("ok") and record.get("route", side).startswith(side)
        if side and usable and "." not in record["case"]:
            cases[record["case"]].setdefault(side, record["ms"] / 1e3)
    env = {
        "LD_PRELOAD": str(build.resolve() / "bench/libterms.so"),
        "LIFTBLAS_ROUTE": "gpu",
        "FIT_THREADS": str(results["hardware"]["blas_threads"]),
    }
    lines = subprocess.check_output(
        [build / "bench/driver", "--dry"], input="\n".join(cases), env=os.environ | env, text=True
    ).splitlines()
    for times, line in zip(cases.values(), lines, strict=True):
        if not line:
            continue
        routine, form, floor, rest = line.split(maxsplit=3)
        terms = dict(zip(("cpu", "gpu"), rest.split("/"), strict=True))
        # Calls near the crossover decide routes, and long ones decide when CUDA starts.
        lead = np.log(max(times.values()) / min(times.values()))
        importance = 5 if max(times.values()) > 0.05 else max(1 / (1 + lead**2 / 2), 0.2)
        for side, seconds in times.items():
            least, values = float(floor) * (side == "gpu"), np.array(terms[side].split(), float)
            yield Sample((routine, form), side, seconds, least, values, importance)


def fit(samples: list[Sample]) -> tuple[Array, Array]:
    """The weights, by robust least squares on the logarithms, and the errors that remain."""
    shares = np.array([s.terms / s.seconds for s in samples])
    floor = np.array([s.floor / s.seconds for s in samples])
    importance = np.sqrt([s.importance for s in samples])
    scale = np.maximum(shares.max(axis=0), 1e-30)
    lowest, highest = np.zeros_like(scale), np.full_like(scale, np.inf)
    if samples[0].side == "cpu":  # this term alone follows a library's gemm, and stays near it
        lowest[0], highest[0] = 0.9 * scale[0], 1.2 * scale[0]

    def errors(scaled: Array) -> Array:
        return np.asarray(np.log(floor + shares @ (scaled / scale)))

    def misfit(scaled: Array) -> Array:
        """The second part keeps terms that the calls say little about from growing."""
        return np.concatenate([importance * errors(scaled), 0.2 * (scaled - lowest)])

    found = least_squares(
        misfit,
        np.minimum(lowest + 0.1, highest),
        bounds=(lowest, highest),
        loss="soft_l1",
        f_scale=0.2,
    ).x
    return np.where(found > 0.02, found, lowest) / scale * shares.any(axis=0), errors(found)


def write_weights(samples: list[Sample]) -> None:
    lines = [
        "/* Written by bench/fit.py: for each routine and form, the CPU's weights and the GPU's. */"
    ]
    errors: dict[str, list[float]] = {"cpu": [], "gpu": []}
    for routine, form in sorted({s.row for s in samples}):
        rows = []
        for side, found in errors.items():
            weights, left = fit([s for s in samples if (s.row, s.side) == ((routine, form), side)])
            rows.append(", ".join(f"{float(f'{weight:.2g}'):g}" for weight in weights))
            found.extend(left)
        lines += [f"[ROUTINE_{routine.upper()}][{form}] = {{", *(f"    {{{r}}}," for r in rows)]
        lines[-1] = lines[-1].removesuffix(",") + "},"
    WEIGHTS.write_text("\n".join(lines) + "\n")
    for side, found in errors.items():
        print(f"{side}: {len(found)} calls, half of them within {np.median(np.abs(found)):.0%}")


if __name__ == "__main__":
    write_weights([s for name in sys.argv[2:] for s in read_samples(Path(sys.argv[1]), Path(name))])
