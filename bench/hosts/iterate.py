"""iterate.py PART SCALE: the programs that bench/kept.py times. Each row is a line of JSON:
its seconds and a number that stands for its result."""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse.linalg as sparse

SCALE = float(sys.argv[2])
rng = np.random.default_rng(0)
warnings.simplefilter("ignore")


def uniform(rows: int, cols: int) -> Any:
    return rng.random((int(rows / SCALE), int(cols / SCALE)))


def say(name: str, seconds: float, value: Any) -> None:
    print(json.dumps({"name": name, "seconds": seconds, "value": float(value)}), flush=True)


def once(name: str, program: Callable[[Any], Any], matrix: Any) -> None:
    """On a new copy, so that each row pays for getting its matrix kept."""
    own = matrix.copy(order="K")
    began = time.perf_counter()
    value = program(own)
    say(name, time.perf_counter() - began, value)


def median_seconds(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(40):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return float(np.median(times[20:]))


def products(resident: bool = False) -> None:
    store = uniform(16384, 8192).reshape(-1)
    for rows, cols in (11585, 11585), (131072, 1024), (1024, 131072), (2896, 2896):
        rows, cols = int(rows / SCALE), int(cols / SCALE)
        matrix = store[: rows * cols].reshape(cols, rows).T.copy(order="F")
        for letter, a in ("N", matrix), ("T", matrix.T):
            x, y = rng.random(a.shape[1]), np.zeros(a.shape[0])
            if resident:
                import cupy
                import cupy.cublas

                a, x, y = (cupy.asarray(operand) for operand in (a, x, y))

            def call(a: Any = a, x: Any = x, y: Any = y) -> None:
                if resident:
                    cupy.cublas.gemv("N", 1.0, a, x, 0.0, y)
                    cupy.cuda.runtime.deviceSynchronize()
                else:
                    np.matmul(a, x, out=y)

            say(f"dgemv {letter} {rows} x {cols}", median_seconds(call), y.sum())


def resident() -> None:
    products(resident=True)


def solvers() -> None:
    from sklearn.decomposition import NMF
    from sklearn.linear_model import LogisticRegression
    from sklearn.utils.extmath import randomized_svd

    # An exponential kernel on points of a line, with a nugget.
    points = np.sort(uniform(14000, int(SCALE)).reshape(-1))
    kernel = np.subtract.outer(points, points)
    np.exp(np.multiply(np.abs(kernel, out=kernel), -20, out=kernel), out=kernel)
    kernel.flat[:: len(points) + 1] += 0.1
    once("cg", lambda a: np.abs(sparse.cg(a, np.sin(50 * points), rtol=1e-10)[0]).sum(), kernel)
    once("eigsh", lambda a: sparse.eigsh(a, 100, v0=np.sin(50 * points))[0].sum(), kernel)
    del kernel

    data = uniform(100000, 2000)
    data *= np.geomspace(1, 0.03, data.shape[1])
    response = data @ rng.standard_normal(data.shape[1]) + rng.standard_normal(len(data))
    labels = response > np.median(response)
    once("lsqr", lambda a: np.abs(sparse.lsqr(a, response, iter_lim=120)[0]).sum(), data)
    once("svds", lambda a: sparse.svds(a, 10, v0=np.ones(a.shape[1]))[1].sum(), data)
    once("LogisticRegression", lambda a: LogisticRegression().fit(a, labels).score(a, labels), data)
    once("randomized_svd", lambda a: randomized_svd(a, 50, random_state=0)[1].sum(), data)
    factor = NMF(20, init="random", solver="mu", max_iter=60, tol=0, random_state=0)
    once("NMF", lambda a: factor.fit(a).reconstruction_err_, data)


def solves() -> None:
    """The CPU's time is from a twentieth of the calls. cho_factor of SciPy 1.18 returns a row-major
    factor, which cho_solve then copies at each call."""
    a = uniform(8000, 8000)
    a += a.T + len(a) * np.eye(len(a))
    b, calls = np.ones(len(a)), 1000 if "liftblas" in os.environ.get("LD_PRELOAD", "") else 50
    for solve, factors in (
        (scipy.linalg.lu_solve, scipy.linalg.lu_factor(a)),
        (scipy.linalg.cho_solve, (scipy.linalg.lapack.dpotrf(a)[0], False)),
    ):
        began = time.perf_counter()
        for _ in range(calls):
            x = solve(factors, b, check_finite=False)
        say(f"1000 {solve.__name__}", (time.perf_counter() - began) * 1000 / calls, x.sum())


def changes() -> None:
    matrix = uniform(8000, 8000)
    x = np.ones(len(matrix))

    def loop(products: int, every: int, part: Any) -> Callable[[Any], Any]:
        def program(a: Any) -> Any:
            for index in range(products):
                if index % every == 0:
                    a[part] *= 1.001
                y = a @ x
            return y.sum()

        return program

    once("rewrite before each product", loop(50, 1, ...), matrix)
    once("rewrite before each fifth", loop(150, 5, ...), matrix[1:])
    once("touch one row", loop(400, 1, 101), matrix[2:])
    once("touch one column", loop(400, 1, (slice(None), 101)), matrix[3:])


if sys.argv[1] != "changes":  # so that CUDA is running
    time.sleep(0.5)
    np.ones((2000, 2000)) @ np.ones((2000, 2000))
globals()[sys.argv[1]]()
