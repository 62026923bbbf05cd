"""Recovers the density of a buried layer from a gravity survey, by damped least squares."""

import numpy as np
from common import check, pick, relative_error, rng
from scipy.sparse.linalg import lsqr
from scipy.spatial.distance import cdist

stations, side = pick((400, 12), (15000, 55), (47000, 98))
depth = 0.1
ticks = (np.arange(side) + 0.5) / side
cells = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
density = np.exp(-30 * ((cells - 0.4) ** 2).sum(axis=1))
attraction = depth * (cdist(rng.random((stations, 2)), cells, "sqeuclidean") + depth**2) ** -1.5
survey = attraction @ density
survey += rng.normal(0, 0.002 * survey.std(), stations)

damping = 0.05 * np.sqrt(attraction.size)
found = lsqr(attraction, survey, damp=damping, atol=1e-8, btol=1e-8, iter_lim=1000)[0]

misfit = survey - attraction @ found
check(
    optimality=(relative_error(misfit @ attraction, damping**2 * found), 1e-3),
    density=(relative_error(found, density), 0.05),
)
