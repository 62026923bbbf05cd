"""Calls whose right results have large errors, or are not finite: verify_hard.py LETTER PART"""

import sys

import numpy as np
from scipy.linalg import blas, hilbert, lapack

import lapack_matrices as matrices
from operands import DTYPES

LETTER, N = sys.argv[1], 90
DTYPE = np.dtype(DTYPES[LETTER])
LIMITS = np.finfo(DTYPE)
TINY, HUGE = float(LIMITS.tiny), float(LIMITS.max)


def routine(module, name):
    prefix = {"sy": "he", "or": "un"}.get(name[:2]) if LETTER in "cz" and module is lapack else None
    return getattr(module, LETTER + (prefix or name[:2]) + name[2:])


def normal(rows=N, cols=N):
    return matrices.normal(DTYPE, rows, cols)


def with_element(value):
    a = normal()
    a[N // 3, N // 2] = a[N // 2, N // 3] = value
    return a


def finite_inputs():
    half = normal(N, N // 2)
    yield normal()
    yield np.full((N, N), 0.1)
    yield np.hstack([half, -half])
    yield hilbert(N)
    yield normal() * np.exp2(matrices.random.integers(-20, 20, (N, N)))
    yield normal() * np.geomspace(1, LIMITS.eps, N)
    yield normal() * (matrices.random.random((N, N)) < 0.03) + np.eye(N)
    yield np.eye(N) + normal() * 10 * LIMITS.eps
    yield 2 * np.eye(N) - np.tri(N)


def level3():
    extreme = [normal() * size for size in (0, TINY / 64, TINY**0.5 / 64, HUGE**0.5, HUGE / 8)]
    inputs = [*finite_inputs(), *extreme, *map(with_element, (np.nan, np.inf, HUGE))]
    inputs = [a.astype(DTYPE) for a in inputs]
    for i, a in enumerate(inputs):
        for j, b in enumerate(inputs):
            c = inputs[(i + 2 * j) % len(inputs)]
            alpha = [1, -0.7, TINY**0.5, HUGE**0.5, 3][(i + 3 * j) % 5]
            flags = {"side": j % 2, "lower": i % 2}
            routine(blas, "gemm")(alpha, a, b, i % 3, c, trans_b=i % 2)
            routine(blas, "symm")(alpha, a, b, j % 3, c, **flags)
            routine(blas, "syr2k")(alpha, a, b, j % 3, c, lower=i % 2)
            routine(blas, "herk" if LETTER in "cz" else "syrk")(alpha, a, j % 3, c)
            for name in ("trmm", "trsm"):
                routine(blas, name)(alpha, a, b, trans_a=j % 3, diag=i // 2 % 2, **flags)
    # Equal terms all round the same way, so the error grows with the depth and not with its root.
    deep = np.full((3, 100000), 0.1, DTYPE)
    routine(blas, "gemm")(1, deep, deep.T)


def linear(a, definite, b):
    lu, pivots, _, _ = routine(lapack, "gesv")(a, b)
    routine(lapack, "getrs")(lu, pivots, b, trans=1)
    routine(lapack, "getri")(lu, pivots)
    factor, _, _ = routine(lapack, "posv")(definite, b)
    routine(lapack, "potri")(factor)
    for unit in (0, 1):
        routine(lapack, "trtrs")(a, b, lower=unit, unitdiag=unit)
        routine(lapack, "trtri")(a, lower=unit, unitdiag=unit)
    reflectors, tau, _, _ = routine(lapack, "geqrf")(a)
    for any_tau in (tau, 3 * tau):
        routine(lapack, "orgqr")(reflectors, any_tau)
        routine(lapack, "ormqr")("L", "N", reflectors, any_tau, b, 64 * N)
    routine(lapack, "gels")(a[:, : N // 2], b)
    sizes = routine(lapack, "gelsd_lwork")(N, N, b.shape[1])[:-1]
    routine(lapack, "gelsd")(a, b, *(int(size.real) for size in sizes), cond=1e-3)


def spectral(a, definite):
    for vectors in (0, 1):
        routine(lapack, "syevd")(a, compute_v=vectors)
        routine(lapack, "gesdd")(a, compute_uv=vectors)
        routine(lapack, "geev")(a, compute_vl=0, compute_vr=vectors)
    routine(lapack, "geev")(a)
    for itype in (1, 2, 3):
        routine(lapack, "sygvd")(a, definite, itype=itype)
        routine(lapack, "sygvd")(normal(), definite, itype=itype)


def solvers():
    # Balancing this one costs its eigenvectors their small residuals.
    hessenberg = np.triu(normal(), -1) * np.where(np.tri(N, k=-1), 1e-3, 1)
    conditioned, _ = matrices.general("condition", N, N, DTYPE)
    for i, a in enumerate([*finite_inputs(), hessenberg, conditioned]):
        a = a.astype(DTYPE)
        gram = np.einsum("ki,kj", a.conj(), a)
        definite = gram + np.diag(gram.diagonal()) * 1000 * LIMITS.eps
        linear(a, definite, normal(N, 3) * [1, TINY * 4, HUGE**0.5][i % 3])
        spectral(a, definite)
    routine(lapack, "geqrf")(np.full((100000, 3), 0.1, DTYPE))


with np.errstate(all="ignore"):
    {"level3": level3, "solvers": solvers}[sys.argv[2]]()
