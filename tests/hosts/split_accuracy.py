"""Prints, for each input family, the worst error of a product through the preload and of
cublasSgemm, against a double reference. Arguments: type letter, m = n, and each k."""

import json
import sys

import cupy as cp
import numpy as np
from product_families import families

FAMILIES = families(cp.float32)
del FAMILIES["lognormal"], FAMILIES["graded across"]  # these probe the FP64 emulation's limits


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
