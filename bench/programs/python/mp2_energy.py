"""Transforms two-electron integrals to molecular orbitals, and sums the MP2 correlation energy."""

import numpy as np
from common import check, pick, relative_error, rng

basis = pick(12, 84, 134)
occupied = basis // 4
fitted = rng.normal(0, 1 / basis, (3 * basis, basis, basis))
fitted += fitted.transpose(0, 2, 1)
integrals = np.einsum("Lpq,Lrs->pqrs", fitted, fitted, optimize=True)
fock = rng.standard_normal((basis, basis))
levels, orbitals = np.linalg.eigh(fock + fock.T)
levels[occupied:] += 1

molecular = np.einsum("pqrs,pi,qj,rk,sl->ijkl", integrals, *[orbitals] * 4, optimize=True)
o, v = slice(occupied), slice(occupied, None)
ovov = molecular[o, v, o, v]
gaps = np.subtract.outer(levels[o], levels[v])
amplitudes = ovov / np.add.outer(gaps, gaps)
energy = 2 * np.einsum("iajb,iajb", amplitudes, ovov) - np.einsum("iajb,ibja", amplitudes, ovov)

pairs = orbitals[:, o].T @ fitted @ orbitals[:, v]
check(
    integrals=(relative_error(ovov[0], np.tensordot(pairs[:, 0], pairs, (0, 0))), 1e-10),
    trace=(relative_error(np.einsum("ijij", molecular), np.einsum("pqpq", integrals)), 1e-10),
    energy=(energy, 0),
)
