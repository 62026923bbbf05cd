"""Interpolates scattered measurements onto a grid with thin-plate splines."""

import numpy as np
from common import check, pick, relative_error, rng
from numpy.typing import NDArray
from scipy.interpolate import RBFInterpolator


def terrain(points: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.sin(4 * points[:, 0]) * np.cos(3 * points[:, 1]) + points[:, 0])


n, side = pick((200, 10), (7000, 50), (16000, 100))
sites = rng.random((n, 2))
ticks = np.linspace(0, 1, side)
grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)

spline = RBFInterpolator(sites, terrain(sites))
heights = spline(grid)

check(
    at_sites=(relative_error(spline(sites[:100]), terrain(sites[:100])), 1e-8),
    between_sites=(relative_error(heights, terrain(grid)), 10 / n),
)
