"""Prints, for each input family, the worst error of a product through the preload and of
cublasSgemm, against a double reference. Arguments: type letter, m = n, and each k."""

import json
import sys

import cupy as cp
import numpy as np

random = cp.random.default_rng(7)


def uniform(rows, k):
    return random.random((rows, k), dtype=cp.float32)


def normal(rows, k):
    return random.standard_normal((rows, k), dtype=cp.float32)


def grades(count, first, last):
    return cp.logspace(first, last, count, dtype=cp.float32)


def cancelling(rows, k):
    """Against a factor of ones, the second half of each sum nearly undoes the first."""
    return cp.where(cp.arange(k) < k // 2, 1, -1).astype(cp.float32) * (1 + uniform(rows, k) / 1024)


def sparse(density):
    return lambda rows, k: uniform(rows, k) * (uniform(rows, k) < density)


def both(make):
    return make, make


FAMILIES = {
    "uniform": both(uniform),
    "normal": both(normal),
    "wide": both(lambda rows, k: normal(rows, k) * cp.exp(3 * normal(rows, k))),
    "wider": both(lambda rows, k: normal(rows, k) * cp.exp(4 * normal(rows, k))),
    "cancelling": (cancelling, lambda rows, k: 1 + uniform(rows, k) / 1024),
    "graded rows": both(lambda rows, k: normal(rows, k) * grades(rows, -4, 4)[:, None]),
    "graded up": both(lambda rows, k: uniform(rows, k) * grades(k, -4, 4)),
    "graded down": both(lambda rows, k: uniform(rows, k) * grades(k, 4, -4)),
    "half zero": both(sparse(0.5)),
    "mostly zero": both(sparse(0.02)),
}


def factor(make, letter, rows, k):
    return make(rows, k) + 1j * make(rows, k) if letter == "c" else make(rows, k)


def errors(a, b):
    wide = cp.result_type(a, cp.float64)
    exact = a.astype(wide) @ b.astype(wide).T
    scale = abs(a) @ abs(b).T + np.finfo(np.float32).tiny
    ours = cp.asarray(a.get() @ b.get().T)
    return [float((abs(c - exact) / scale).max()) for c in (ours, a @ b.T)]


def main(letter, rows, *depths):
    for k in map(int, depths):
        for name, makers in FAMILIES.items():
            ours, cublas = errors(*(factor(make, letter, int(rows), k) for make in makers))
            print(json.dumps({"family": name, "k": k, "ours": ours, "cublas": cublas}), flush=True)


main(*sys.argv[1:])
