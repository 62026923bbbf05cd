"""Evolves the thermal state of a disordered chain after a field is switched on, and measures its
fidelity to the first state."""

import numpy as np
from common import check, pick, relative_error, rng
from scipy.linalg import expm, sqrtm, svdvals

sites = pick(60, 1200, 2600)
distance = np.abs(np.subtract.outer(np.arange(sites), np.arange(sites)))
before = np.diag(rng.uniform(-1, 1, sites)) - 1 / (1 + distance) ** 2
after = before + np.diag(np.cos(np.arange(sites)))

state = expm(-2 * before)
state /= np.trace(state)
propagator = expm(-5j * after)
evolved = propagator @ state @ propagator.conj().T
root = sqrtm(state)
fidelity = svdvals(root @ propagator @ root).sum() ** 2

probe = rng.standard_normal(sites)
check(
    energy=(relative_error(np.sum(after * evolved), np.sum(after * state)), 1e-9),
    root=(relative_error(root @ (root @ probe), state @ probe), 1e-9),
    fidelity=(fidelity, 1),
)
