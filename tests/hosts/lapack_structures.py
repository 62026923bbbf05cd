"""Seeded matrices with the structure that real data has, and that random ones lack."""

import numpy as np


class Structures:
    """Each public method makes an m x n matrix in double precision, complex if `dtype` is."""

    def __init__(self, dtype, seed):
        self.dtype, self.random = np.dtype(dtype), np.random.default_rng(seed)
        # Graded matrices span this many decades on either side of 1.
        self.decades = 5 if np.finfo(dtype).bits == 64 else 3

    def _normal(self, *shape):
        values = self.random.standard_normal(shape)
        return (
            values + 1j * self.random.standard_normal(shape) if self.dtype.kind == "c" else values
        )

    def _grades(self, count):
        return np.logspace(self.decades, -self.decades, count)

    def _regular(self, m, n):
        """Well conditioned even if it is square, so that scales alone decide the small values."""
        return self._normal(m, n) / np.sqrt(max(m, n)) + 3 * np.eye(m, n)

    def dense(self, m, n):
        return self._normal(m, n)

    def low_rank(self, m, n):
        rank = self.random.integers(1, 20)
        return self._normal(m, rank) @ self._normal(rank, n)

    def zero_rows(self, m, n):
        return self._normal(m, n) * (self.random.random((m, 1)) < 0.7)

    def zero_columns(self, m, n):
        return self.low_rank(m, n) * (self.random.random(n) < self.random.choice([0.1, 0.25, 0.9]))

    def repeated_rows(self, m, n):
        return self._normal(m, n)[self.random.integers(0, m // 4, m)]

    def repeated_columns(self, m, n):
        return self._normal(m, n)[:, self.random.integers(0, self.random.choice([8, n]), n)]

    def blocks(self, m, n):
        return self._regular(m, n) * np.equal.outer(np.arange(m) * 5 // n, np.arange(n) * 5 // n)

    def scaled_blocks(self, m, n):
        return self.blocks(m, n) * self.random.permutation(self._grades(5))[np.arange(n) * 5 // n]

    def banded(self, m, n):
        return np.triu(np.tril(self._normal(m, n), 3), -2)

    def constant(self, m, n):
        return np.full((m, n), self._normal(1)[0])

    def equicorrelated(self, m, n):
        return 0.5 + 0.5 * np.eye(m, n)

    def integer(self, m, n):
        return np.round(2 * self._normal(m, n))

    def binary(self, m, n):
        return 1.0 * (self.random.random((m, n)) < 0.02)

    def laplacian(self, m, n):
        side = int(np.sqrt(n))
        return 4 * np.eye(m, n) - sum(np.eye(m, n, k) for k in (1, -1, side, -side))

    def kernel(self, m, n):
        points = self.random.random(max(m, n)) * self.random.choice([1, 10, 300])
        return np.exp(-np.square(np.subtract.outer(points[:m], points[:n])))

    def falling_columns(self, m, n):
        return self._regular(m, n) * self._grades(n)

    def rising_columns(self, m, n):
        return self.falling_columns(m, n)[::-1, ::-1]

    def falling_rows(self, m, n):
        return self.falling_columns(n, m).T

    def rising_rows(self, m, n):
        return self.rising_columns(n, m).T

    def mildly_graded(self, m, n):
        return self._regular(m, n) * np.logspace(0, -self.random.uniform(0.5, 3), n)

    def units(self, m, n):
        return self._regular(m, n) * self.random.permutation(np.logspace(3, -3, n))

    def permutation(self, m, n):
        return self.random.permutation(np.eye(m, n))

    def cyclic_shift(self, m, n):
        return np.roll(np.eye(m, n), 1, 0)

    def weighted_cycle(self, m, n):
        return self.cyclic_shift(m, n) * self._normal(n)

    def circulant(self, m, n):
        return self._normal(max(m, n))[np.subtract.outer(np.arange(m), np.arange(n))]

    def unitary(self, m, n):
        waves = np.fft.fft(self.permutation(max(m, n), max(m, n)), norm="ortho")[:m, :n]
        return waves if self.dtype.kind == "c" else waves.real - waves.imag

    def nilpotent(self, m, n):
        v = self._normal(m, 1) / np.sqrt(2 * m)
        a = np.eye(m, n, -1) + v @ (v.conj().T @ np.eye(m, n, -1))
        return a - (a @ v[:n]) @ v[:n].conj().T / (1 + abs(v.conj().T @ v)) if m >= n else a

    def companion(self, m, n):
        return np.vstack([self._normal(1, n), np.eye(m - 1, n)])


# Dense matrices times a power of the type's smallest or largest number. The nearer two are just
# inside the range that goes to the GPU.
MAGNITUDES = {"small": 0.28, "tiny": 0.9, "large": -0.3, "huge": -0.85}
KINDS = [name for name in vars(Structures) if not name.startswith("_")] + list(MAGNITUDES)

# Their small singular values and eigenvalues are well determined by their elements.
GRADED = ["scaled_blocks", "falling_columns", "rising_columns", "mildly_graded", "units"]
GRADED += ["falling_rows", "rising_rows"]

# Their Hermitian form is a covariance. That of the others is the Hermitian part.
COVARIANCES = [*GRADED, "low_rank", "zero_columns", "repeated_columns", "constant"]


def magnitude(kind, dtype):
    """A power of two, by which the matrices below are to be multiplied."""
    return 2.0 ** round(np.finfo(dtype).minexp * MAGNITUDES.get(kind, 0))


def general(structures, kind, m, n):
    return getattr(structures, "dense" if kind in MAGNITUDES else kind)(m, n)


def hermitian(structures, kind, n):
    a = general(structures, kind, n, n)
    if kind.endswith("_rows") and kind in GRADED:
        a = a.T * structures.random.choice([1, 0.5], (n, 1))
    a = a.conj().T @ a if kind in COVARIANCES else a
    return (a + a.conj().T) / 2


def definite(structures, kind, n):
    a = hermitian(structures, kind, n)
    sizes = a.diagonal().real / 64 if kind in COVARIANCES else abs(a).sum(axis=0) * 1.01
    return a + np.diag(np.where(sizes > 0, sizes, 1))
