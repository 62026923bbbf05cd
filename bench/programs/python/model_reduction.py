"""Reduces a stable linear system by balanced truncation."""

from typing import Any

import numpy as np
from common import check, pick, relative_error, rng
from scipy.linalg import eigh, solve, solve_continuous_lyapunov, svd


def factor(gramian: Any) -> Any:
    """Not Cholesky's, since a Gramian is singular within rounding."""
    values, vectors = eigh(gramian)
    return vectors * np.sqrt(values.clip(0))


n, order = pick(60, 800, 1720), 24
a = rng.standard_normal((n, n)) / np.sqrt(n) - 1.3 * np.eye(n)
b, c = rng.standard_normal((n, 4)), rng.standard_normal((4, n))

reachable = solve_continuous_lyapunov(a, -b @ b.T)
observable = solve_continuous_lyapunov(a.T, -c.T @ c)
right, left = factor(reachable), factor(observable)
u, hankel, vt = svd(left.T @ right)
expand = right @ vt[:order].T / np.sqrt(hankel[:order])
project = (left @ u[:, :order] / np.sqrt(hankel[:order])).T
reduced_gain = c @ expand @ solve(project @ a @ expand, project @ b)

check(
    residual=(relative_error(a @ (reachable @ b) + reachable @ (a.T @ b), -b @ (b.T @ b)), 1e-9),
    gain=(np.linalg.norm(c @ solve(a, b) - reduced_gain, 2), 2 * hankel[order:].sum()),
)
