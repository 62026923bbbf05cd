"""The programs that bench/callers.py times. Each prints a line of JSON and ends at once."""

import ctypes
import json
import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Task = tuple[Callable[[], Any], Callable[[Any], float]]


def make_task(name: str, n: int) -> Task:
    """A call, and the relative error of its result. Nothing else needs Level 3."""
    rng = np.random.default_rng(n)
    a, x = rng.uniform(-1, 1, (n, n)), rng.uniform(-1, 1, n)
    if name in ("cholesky", "eigh", "solve"):
        a += a.T + 3 * np.sqrt(n) * np.eye(n)

    def off(got: Any, wanted: Any) -> float:
        return float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))

    b = a.copy()
    return {
        "gemm": (lambda: a @ b, lambda c: off(c @ x, a @ (b @ x))),
        "solve": (lambda: np.linalg.solve(a, x), lambda y: off(a @ y, x)),
        "cholesky": (lambda: np.linalg.cholesky(a), lambda r: off(r @ (x @ r), a @ x)),
        "eigh": (lambda: np.linalg.eigh(a), lambda r: off(r[1] @ (r[0] * (x @ r[1])), a @ x)),
        "svd": (lambda: np.linalg.svd(a), lambda r: off(r[0] @ (r[1] * (r[2] @ x)), a @ x)),
    }[name]


def has_loaded(library: str) -> bool:
    return f"/{library}." in Path("/proc/self/maps").read_text(errors="replace")


def finish(**answer: float) -> None:
    """Python's own shutdown is left out. CUDA's is not."""
    print(json.dumps(answer), flush=True)
    ctypes.CDLL(None).exit(0)


def grid(name: str, n: str, workers: str, kind: str, seconds: str) -> None:
    """Workers take calls until the time is up, as from a pool of tasks."""
    call, error = make_task(name, int(n))
    context = multiprocessing.get_context("fork")
    count = int(workers)
    calls, errors, contexts = (context.RawArray("d", count) for _ in range(3))
    ready = context.Barrier(count + 1)

    def work(index: int) -> None:
        ready.wait()
        until = time.monotonic() + float(seconds)
        while time.monotonic() < until:
            result = call()
            calls[index] += 1
        errors[index] = error(result)
        contexts[index] = (kind == "processes" or index == 0) and has_loaded("libcublas")
        if kind == "processes":
            ctypes.CDLL(None).exit(0)

    make = context.Process if kind == "processes" else threading.Thread
    started = [make(target=work, args=[index]) for index in range(count)]
    for worker in started:
        worker.start()
    ready.wait()
    began = time.monotonic()
    for worker in started:
        worker.join()
    worst = float(np.max(errors[:])) if min(calls) > 0 else np.inf
    finish(began=began, calls=sum(calls), error=worst, contexts=sum(contexts))


def loop(name: str, n: str, count: str, running: str) -> None:
    """With `running`, the same loop has been through once before."""
    call, error = make_task(name, int(n))
    for _ in range(int(count) * int(running)):
        call()
    began = time.monotonic()
    for _ in range(int(count)):
        result = call()
    finish(began=began, ended=time.monotonic(), calls=int(count), error=error(result))


def quit_early(name: str, n: str, delay: str) -> None:
    """Ends this long after CUDA began to start."""
    call, error = make_task(name, int(n))
    until = time.monotonic() + 3
    while True:
        result = call()
        if has_loaded("libcuda") or time.monotonic() > until:
            break
    time.sleep(float(delay))
    finish(error=error(result), began=time.monotonic(), calls=1)


def cross_validate(rows: str, features: str, folds: str) -> None:
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import ShuffleSplit, cross_val_score

    x = np.random.default_rng(0).standard_normal((int(rows), int(features)))
    splits = ShuffleSplit(int(folds), test_size=0.2, random_state=0)
    began = time.monotonic()
    scores = cross_val_score(KernelRidge(alpha=1e-6), x, x.sum(axis=1), cv=splits, n_jobs=-1)
    answer = {"began": began, "calls": len(scores), "error": float(np.max(1 - scores))}
    print(json.dumps(answer))


def saturate() -> None:
    """Someone else's job. It sleeps while it waits, and so leaves the cores alone."""
    import cupy

    a = cupy.ones((8192, 8192))
    marks = [cupy.cuda.Event(block=True) for _ in range(2)]
    (a @ a).sum().get()
    print("{}", flush=True)
    while True:
        for mark in marks:
            mark.synchronize()
            for _ in range(4):
                cupy.matmul(a, a)
            mark.record()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
