"""Aligns each frame of a molecule's trajectory with a reference, by Kabsch's method on a stack of
3 x 3 matrices."""

import numpy as np
from common import check, pick, rng
from scipy.spatial.transform import Rotation

frames, atoms = pick(200, 200_000, 2_000_000), 24
jitter = 0.05
reference = rng.normal(0, 3, (atoms, 3))
reference -= reference.mean(axis=0)
turns = Rotation.from_quat(rng.standard_normal((frames, 4))).as_matrix()
trajectory = reference @ turns + rng.normal(0, jitter, (frames, atoms, 3))

centred = trajectory - trajectory.mean(axis=1, keepdims=True)
u, _, vt = np.linalg.svd(reference.T @ centred)
u[:, :, 2] *= np.linalg.det(u @ vt)[:, None]
rotations = u @ vt
rmsd = np.sqrt(((centred @ rotations.transpose(0, 2, 1) - reference) ** 2).sum(axis=(1, 2)) / atoms)

expected_square = jitter**2 * (3 * atoms - 6) / atoms
check(
    rotations=(np.abs(rotations - turns).max(), 0.03),
    rmsd=(abs(np.mean(rmsd**2) / expected_square - 1), 1 / np.sqrt(frames)),
)
