"""Dense matrices with known spectra, made in O(n^2 log n) without a BLAS."""

import numpy as np

# The first two are well conditioned.
KINDS = ["plain", "clustered", "deficient", "rank10", "condition", "scaled", "tiny", "huge"]
EASY = KINDS[:2]

random = np.random.default_rng(4)


def normal(dtype, *shape):
    values = random.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.standard_normal(shape)
    return values.astype(dtype)


def spectrum(kind, count, dtype):
    """Descending from 1. In double precision, "condition" ends at 1e-15."""
    eps = np.finfo(dtype).eps
    index = np.arange(count)
    if kind == "clustered":
        return 0.5 ** (3 * index // count) * (1 - eps * index / 16)
    values = np.geomspace(1, 4.5 * eps if kind == "condition" else 0.05, count)
    return values * (index < {"deficient": (count + 1) // 2, "rank10": 10}.get(kind, count))


def magnitude(kind, dtype):
    """Squares of "tiny" and "huge" values are outside the type's range."""
    limits = np.finfo(dtype)
    return {"tiny": float(limits.tiny) ** 0.6, "huge": float(limits.max) ** 0.6}.get(kind, 1.0)


def scales(count, dtype):
    """Powers of two in no order, over half of the digits of the type."""
    return 2.0 ** -random.integers(0, np.finfo(dtype).nmant // 2 + 1, count)


def unitary(n, dtype):
    """A function that multiplies from the right by a random dense unitary matrix."""
    before, after = random.permutation(n), random.permutation(n)
    phases = normal(dtype, n).astype(np.result_type(dtype, float))
    phases /= abs(phases)

    def multiply(x):
        y = np.fft.fft(x.take(before, axis=1), norm="ortho")
        # The Hartley transform is real and orthogonal.
        return (y if np.iscomplexobj(phases) else y.real - y.imag).take(after, axis=1) * phases

    return multiply


def general(kind, m, n, dtype):
    """The matrix, and its singular values unless it is "scaled"."""
    values = spectrum(kind, min(m, n), dtype) * magnitude(kind, dtype)
    a = unitary(n, dtype)(unitary(m, dtype)(np.eye(n, m) * np.resize(values, m)).T)
    if kind == "scaled":
        return (scales(m, dtype)[:, None] * a * scales(n, dtype)).astype(dtype, order="F"), None
    return a.astype(dtype, order="F"), values


def hermitian(kind, n, dtype, definite=False):
    """The matrix, and its ascending eigenvalues unless it is "scaled"."""
    values = spectrum(kind, n, dtype) * magnitude(kind, dtype)
    if not definite:
        values *= random.choice([-1, 1], n)
    multiply = unitary(n, dtype)
    a = multiply(multiply(np.diag(values)).conj().T)
    if kind == "scaled":
        sides = scales(n, dtype)
        a, values = sides[:, None] * a * sides, None
    a = a.astype(dtype) / 2
    return np.asfortranarray(a + a.conj().T), None if values is None else np.sort(values)


def outside(uplo, n, diag="N"):
    """The elements that a routine must neither read nor write."""
    below = np.tri(n, k=0 if diag == "U" else -1, dtype=bool)
    return below if uplo == "U" else below.T


def stored(a, uplo, diag="N"):
    """One triangle, with NaN elsewhere."""
    return np.where(outside(uplo, len(a), diag), np.nan, a)
