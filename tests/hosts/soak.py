"""Mixed calls from many threads, each checked. For each number of seconds on stdin it runs that
long, and then prints its calls and its resident bytes."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import scipy.linalg

THREADS, LARGEST = map(int, sys.argv[1:])


def product(a, b, x):
    return (a @ b) @ x, a @ (b @ x)


def gram(a, _, x):
    return (a.conj().T @ a if a.dtype.kind == "c" else a.T @ a) @ x, a.conj().T @ (a @ x)


def triangular(a, b, x):
    solution = scipy.linalg.blas.get_blas_funcs("trsm", (a,))(1, a, b)
    return np.triu(a) @ (solution @ x), b @ x


def solve(a, b, x):
    return a @ (np.linalg.solve(a, b) @ x), b @ x


def cholesky(a, _, x):
    h = a + a.conj().T
    factor = np.linalg.cholesky(h)
    return factor @ (factor.conj().T @ x), h @ x


def qr(a, _, x):
    q, r = np.linalg.qr(a)
    return q @ (r @ x), a @ x


def eigen(_, b, x):
    h = b + b.conj().T
    values, vectors = np.linalg.eigh(h)
    return vectors @ (values * (vectors.conj().T @ x)), h @ x


def svd(_, b, x):
    u, values, vh = np.linalg.svd(b)
    return u @ (values * (vh @ x)), b @ x


# Each with the share of the largest size that it goes up to.
JOBS = [(product, 1)] * 3 + [(gram, 1), (triangular, 1), (solve, 1), (cholesky, 1)]
JOBS += [(qr, 1 / 2), (eigen, 1 / 4), (svd, 1 / 8)]


def noise(random, dtype, *shape):
    real = np.finfo(dtype).dtype
    values = random.random((*shape[:-1], shape[-1] * dtype.itemsize // real.itemsize), real)
    values -= 0.5
    return values.view(dtype)


def work(seed, until):
    random, calls = np.random.default_rng(seed), 0
    while time.monotonic() < until:
        job, share = JOBS[random.integers(len(JOBS))]
        dtype = np.dtype(str(random.choice(list("fdFD"))))
        n = int(random.integers(3, LARGEST * share))
        a, b, x = noise(random, dtype, n, n), noise(random, dtype, n, n), noise(random, dtype, n)
        a[np.diag_indices(n)] = 3 * np.sqrt(n)
        got, wanted = job(a, b, x)
        error = np.linalg.norm(got - wanted) / np.linalg.norm(wanted) / np.finfo(dtype).eps
        assert error < 100 + 30 * np.sqrt(n), (job.__name__, dtype, n, error)
        calls += 1
    return calls


with ThreadPoolExecutor(THREADS) as pool:
    for turn, line in enumerate(sys.stdin):
        seeds = [(turn, thread) for thread in range(THREADS)]
        calls = sum(pool.map(work, seeds, [time.monotonic() + float(line)] * THREADS))
        time.sleep(4.2)  # until an idle liftblas has given its buffers back
        print(calls, int(Path("/proc/self/statm").read_text().split()[1]) * 4096, flush=True)
