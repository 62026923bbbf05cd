"""Prints, for each input family, the worst error of a product through the preload and of cuBLAS's
native one, in a sample of the result against a long double reference. The error of a complex
product is that of its worse part. Arguments: type letter, m = n, and each k."""

import json
import sys

import cupy as cp
import numpy as np
from product_families import families

SAMPLE = 48


def factor(make, letter, rows, k, imaginary):
    return make(rows, k) + imaginary * make(rows, k) if letter == "z" else make(rows, k)


def errors(a, b):
    pick = slice(None, None, len(a) // SAMPLE)
    x, y = (m[pick].get().astype(np.clongdouble if m.dtype.kind == "c" else "g") for m in (a, b))
    exact, tiny = x @ y.T, np.finfo(float).tiny
    real = abs(x.real) @ abs(y.real).T + tiny
    parts = [(np.real, real)]
    if x.dtype.kind == "c":
        real += abs(x.imag) @ abs(y.imag).T
        parts += [(np.imag, abs(x.real) @ abs(y.imag).T + abs(x.imag) @ abs(y.real).T + tiny)]
    return [
        max(float((abs(part(c[pick, pick] - exact)) / scale).max()) for part, scale in parts)
        for c in (a.get() @ b.get().T, (a @ b.T).get())
    ]


def main(letter, rows, *depths):
    made = families(cp.float64)
    cases = [(name, makers, 1j) for name, makers in made.items()]
    cases += [("nearly real", made["normal"], 1e-12j)] * (letter == "z")
    for k in map(int, depths):
        for name, makers, imaginary in cases:
            ours, cublas = errors(*(factor(m, letter, int(rows), k, imaginary) for m in makers))
            print(json.dumps({"family": name, "k": k, "ours": ours, "cublas": cublas}), flush=True)


main(*sys.argv[1:])
