"""Matrices of small whole numbers, whose products are exact, and a product that uses no BLAS."""

import numpy as np

DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
random = np.random.default_rng(1)


def draw(rows, cols, letter="d"):
    real, imaginary = random.integers(-8, 9, (2, rows, cols))
    return (real + 1j * imaginary if letter in "cz" else real).astype(DTYPES[letter])


def by_hand(a, b):
    return np.einsum("ip,pj->ij", a, b, optimize=False)


def check_product(a, b):
    np.testing.assert_array_equal(a @ b, by_hand(a, b))
