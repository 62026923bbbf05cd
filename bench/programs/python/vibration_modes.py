"""Finds the lowest modes of a clamped membrane from its stiffness and mass matrices."""

from typing import Any

import numpy as np
from common import check, pick, relative_error
from scipy import sparse
from scipy.linalg import eigh


def string(nodes: int) -> tuple[Any, Any, Any]:
    """Stiffness, mass and their exact eigenvalues, for linear elements of length 1."""
    bands, shape = [-1, 0, 1], (nodes, nodes)
    cosines = np.cos(np.pi * np.arange(1, nodes + 1) / (nodes + 1))
    return (
        sparse.diags([-1.0, 2.0, -1.0], bands, shape),
        sparse.diags([1 / 6, 4 / 6, 1 / 6], bands, shape),
        6 * (1 - cosines) / (2 + cosines),
    )


(kx, mx, exact_x), (ky, my, exact_y) = map(string, pick((9, 13), (50, 70), (73, 103)))
modes = 40
stiffness = (sparse.kron(kx, my) + sparse.kron(mx, ky)).toarray()
mass = sparse.kron(mx, my).toarray()

values, shapes = eigh(stiffness, mass, subset_by_index=(0, modes - 1))

exact = np.sort(np.add.outer(exact_x, exact_y), axis=None)[:modes]
check(
    frequencies=(relative_error(values, exact), 1e-9),
    residual=(relative_error(stiffness @ shapes.sum(axis=1), mass @ (shapes @ values)), 1e-9),
)
