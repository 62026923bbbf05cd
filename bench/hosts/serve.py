"""NumPy's, SciPy's and scikit-learn's workloads. For each line "NAME N" on stdin, times one run and
prints a line of JSON. With --cupy, products go through CuPy, copies included.

A workload is a function to time and one that gives its result's error, at O(n^2)."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Workload = tuple[Callable[[], Any], Callable[[Any], float]]
WORKLOADS: dict[str, Callable[[int], Workload]] = {}
CUPY = "--cupy" in sys.argv
random = np.random.default_rng(1)


def workload(function: Callable[[int], Workload]) -> Callable[[int], Workload]:
    WORKLOADS[function.__name__] = function
    return function


def distance(got: Array, want: Array) -> float:
    return float(np.max(np.abs(got - want)) / np.max(np.abs(want)))


def noise(*shape: int, dtype: Any = np.float64) -> Array:
    values: Array = random.random(shape, dtype)
    values -= 0.5
    return values


def symmetric(n: int, shift: float) -> Array:
    a = noise(n, n)
    a = a + a.T
    a.flat[:: n + 1] += shift
    return a


def general(n: int) -> Array:
    """Well conditioned, and with its heavy entries off the diagonal, so that LU has to pivot."""
    a = noise(n, n)
    a[np.roll(np.arange(n), 1), np.arange(n)] += np.sqrt(n)
    return a


def equals_product(*factors: Array) -> Callable[[Array], float]:
    x = noise(factors[-1].shape[1], dtype=factors[-1].dtype)
    return lambda c: distance(c @ x, factors[0] @ (factors[1] @ x))


def multiply(a: Array, b: Array | None) -> Any:
    """a b, or a' a without b."""
    if not CUPY:
        return a.T @ a if b is None else a @ b
    import cupy

    left = cupy.asarray(a)
    return cupy.asnumpy(left.T @ left if b is None else left @ cupy.asarray(b))


def repeated(pairs: list[tuple[Array, Array]], count: int) -> Workload:
    def run() -> Any:
        for i in range(-count, 0):
            c = multiply(*pairs[i % len(pairs)])
        return c

    return run, equals_product(*pairs[-1])


@workload
def small(count: int) -> Workload:
    return repeated([(noise(n, n), noise(n, n)) for n in (8, 16, 32, 64, 128)], count)


@workload
def vector(n: int) -> Workload:
    return repeated([(noise(n, n), noise(n, 1))], 100)


@workload
def thin(n: int) -> Workload:
    return repeated([(noise(n, 16), noise(16, n))], 20)


@workload
def product(n: int) -> Workload:
    return repeated([(noise(n, n), noise(n, n))], 1)


@workload
def sproduct(n: int) -> Workload:
    return repeated([(noise(n, n, dtype=np.float32), noise(n, n, dtype=np.float32))], 1)


@workload
def gram(n: int) -> Workload:
    a = noise(n, n)
    return lambda: multiply(a, None), equals_product(a.T, a)


@workload
def solve(n: int) -> Workload:
    a, b = general(n), noise(n, n)
    return lambda: np.linalg.solve(a, b), lambda s: equals_product(a, s)(b)


@workload
def inverse(n: int) -> Workload:
    a, x = general(n), noise(n)
    return lambda: np.linalg.inv(a), lambda s: distance(a @ (s @ x), x)


@workload
def chol(n: int) -> Workload:
    a = symmetric(n, n)
    return lambda: np.linalg.cholesky(a), lambda l: equals_product(l, l.T)(a)


@workload
def qr(n: int) -> Workload:
    a = noise(n, n)
    return lambda: np.linalg.qr(a), lambda f: equals_product(*f)(a)


@workload
def eigen(n: int) -> Workload:
    a, x = symmetric(n, 0), noise(n)
    return lambda: np.linalg.eigh(a), lambda f: distance(f[1] @ (f[0] * (x @ f[1])), a @ x)


@workload
def svd(n: int) -> Workload:
    a, x = noise(n, n), noise(n)
    return lambda: np.linalg.svd(a), lambda f: distance(f[0] @ (f[1] * (f[2] @ x)), a @ x)


@workload
def pca(n: int) -> Workload:
    from sklearn.decomposition import PCA

    a, x = noise(4 * n, n), noise(n)
    centred = a - a.mean(axis=0)

    def check(model: Any) -> float:
        axes, covariance_x = model.components_, (centred @ x) @ centred / (len(a) - 1)
        return distance((model.explained_variance_ * (axes @ x)) @ axes, covariance_x)

    return lambda: PCA(svd_solver="full").fit(a), check


@workload
def ridge(n: int) -> Workload:
    from sklearn.linear_model import Ridge

    a, y = noise(8 * n, n), noise(8 * n)
    return (
        lambda: Ridge(alpha=1, fit_intercept=False, solver="cholesky").fit(a, y).coef_,
        lambda w: distance((a @ w) @ a + w, y @ a),
    )


@workload
def process(n: int) -> Workload:
    """Gaussian-process regression: fit, then predict with error bars."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF

    points, variance = noise(n, 4), 0.1
    y = np.sin(6 * points).sum(axis=1)

    def run() -> Any:
        model = GaussianProcessRegressor(RBF(0.3), alpha=variance, optimizer=None).fit(points, y)
        return model.alpha_, *model.predict(points[: n // 2], return_std=True)

    def check(result: Any) -> float:
        """(K + variance I) weights = y, and no point is less certain than its own observation."""
        weights, mean, deviation = result
        excess = max(0, float(np.max(deviation)) ** 2 - variance)
        return distance(mean + variance * weights[: n // 2], y[: n // 2]) + excess

    return run, check


@workload
def lyapunov(n: int) -> Workload:
    import scipy.linalg

    a, q, x = noise(n, n) - np.sqrt(n) * np.eye(n), symmetric(n, 0), noise(n)
    return (
        lambda: scipy.linalg.solve_continuous_lyapunov(a, q),
        lambda s: distance(a @ (s @ x) + s @ (x @ a), q @ x),
    )


@workload
def indefinite(n: int) -> Workload:
    import scipy.linalg

    a, b = symmetric(n, 0), noise(n)
    return lambda: scipy.linalg.solve(a, b, assume_a="sym"), lambda x: float(
        np.linalg.norm(a @ x - b) / np.linalg.norm(a) / np.linalg.norm(x)
    )


@workload
def expm(n: int) -> Workload:
    import scipy.linalg

    a, x = noise(n, n) * 4 / np.sqrt(n), noise(n)
    term, series = x, x
    for j in range(1, 40):
        term = a @ term / j
        series = series + term
    return lambda: scipy.linalg.expm(a), lambda e: distance(e @ x, series)


@workload
def network(n: int) -> Workload:
    """Ten steps of gradient descent on three dense layers of width n, in single precision."""
    batch, target = noise(2 * n, n, dtype=np.float32), noise(2 * n, n, dtype=np.float32)
    start = [noise(n, n, dtype=np.float32) * (24 / n) ** 0.5 for _ in range(3)]

    def forward(inputs: Array, weights: list[Array]) -> list[Array]:
        layers = [inputs]
        for w in weights[:-1]:
            layers.append(np.maximum(layers[-1] @ w, 0))
        return [*layers, layers[-1] @ weights[-1]]

    def run() -> Any:
        weights = [w.copy() for w in start]
        for _ in range(10):
            *layers, output = forward(batch, weights)
            delta = (output - target) * (4 / n**2)
            for i in reversed(range(len(weights))):
                gradient = layers[i].T @ delta
                if i > 0:
                    delta = (delta @ weights[i].T) * (layers[i] > 0)
                weights[i] -= gradient
        return weights, forward(batch, weights)[-1]

    def check(result: Any) -> float:
        """One sample, by matrix-vector products: its output agrees, and its loss has fallen."""
        weights, output = result
        before, after = (forward(batch[-1], w)[-1] for w in (start, weights))
        learned = np.linalg.norm(after - target[-1]) < np.linalg.norm(before - target[-1])
        return distance(output[-1], after) + (not learned)

    return run, check


def main() -> None:
    current = ""
    for line in sys.stdin:
        if line != current:
            name, n = line.split()
            (run, check), current = WORKLOADS[name](int(n)), line
        start = time.perf_counter()
        result = run()
        ms = (time.perf_counter() - start) * 1e3
        error = float(np.fmin(check(result), 1e300))
        del result
        print(json.dumps({"ms": round(ms, 4), "error": float(f"{error:.2g}")}), flush=True)


if __name__ == "__main__":
    main()
