"""Each kind of routine on a kept matrix and on views into it, against its first, unkept result."""

from functools import partial

import numpy as np
from kept_matrix import trace
from scipy.linalg import blas, lapack

N = 1500
held = []  # so that no matrix inherits the history of another's address
rng = np.random.default_rng(2)


def draw(dtype, *shape):
    x = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return np.asfortranarray((x if np.dtype(dtype).kind == "c" else x.real).astype(dtype))


def check(name, call):
    first = call()
    assert " kept=" not in trace(), name
    for _ in range(300):
        result = call()
        if " kept=" in trace():
            error = np.abs(result - first).max() / np.abs(first).max()
            assert error < 300 * np.finfo(first.dtype).eps, (name, error)
            return
    raise AssertionError(f"{name} was never kept")


def triangle(dtype, lower, fill=np.nan):
    a = draw(dtype, N, N) / N + np.eye(N, dtype=dtype)
    a[np.triu_indices(N, 1) if lower else np.tril_indices(N, -1)] = fill
    held.append(a := np.asfortranarray(a))
    return a


def check_type(letter, dtype):
    x, b, c = draw(dtype, N), draw(dtype, N, 3), draw(dtype, N, 3)
    lower, symmetric = letter == "d", "sy" if letter == "d" else "he"
    of = {
        name[1:]: getattr(m, name) for m in (blas, lapack) for name in dir(m) if name[0] == letter
    }
    pivots = np.maximum(np.arange(N), rng.integers(0, N, N)).astype(np.int32)
    calls = {
        "gemv": lambda a: of["gemv"](2, a, x, 3, x, trans=2),
        "gemm": lambda a: of["gemm"](2, a, b, 3, c, trans_a=1),
        "gemm, on the right": lambda a: of["gemm"](2, b, a, trans_a=1),
        "getrs": lambda a: of["getrs"](a, pivots, b)[0],
        "getrs, adjoint": lambda a: of["getrs"](a, pivots, b, trans=2)[0],
        "getrs, many": lambda a: of["getrs"](a, pivots, np.tile(b, 4), trans=1)[0],
    }
    for name, call in calls.items():
        check(letter + name, partial(call, triangle(dtype, lower, 1 / N)))
    calls = {
        "symv": lambda a: of[symmetric + "mv"](2, a, x, lower=lower),
        "trmv": lambda a: of["trmv"](a, x, lower=lower, diag=1),
        "trsv": lambda a: of["trsv"](a, x, lower=lower, trans=1),
        "symm": lambda a: of[symmetric + "mm"](2, a, b, 3, c, lower=lower),
        "trmm": lambda a: of["trmm"](2, a, b, lower=lower),
        "trsm": lambda a: of["trsm"](2, a, b.T, side=1, lower=lower),
        "potrs": lambda a: of["potrs"](a, b, lower=lower)[0],
        "trtrs": lambda a: of["trtrs"](a, b, lower=lower, unitdiag=1)[0],
        "pocon": lambda a: np.array(of["pocon"](a, 1, "UL"[lower])[0], x.real.dtype),
    }
    for name, call in calls.items():
        check(letter + name, partial(call, triangle(dtype, lower)))

    v, tau = of["geqrf"](draw(dtype, 3 * N, 400))[:2]
    v[np.triu_indices(400)] = np.nan
    tall, apply = draw(dtype, 3 * N, 2), of["ormqr" if letter == "d" else "unmqr"]
    check(letter + "ormqr", lambda: apply("L", "N", v, tau, tall, 10**5)[0])
    for name in "syrk", "syr2k", *(("herk", "her2k") if letter == "c" else ()):
        held.append(factors := [draw(dtype, 100 * N, 8) for _ in range(1 + ("2" in name))])
        check(letter + name, partial(of[name], 2, *factors, trans=1 + (name[0] == "h")))


check_type("d", np.float64)
check_type("c", np.complex64)
