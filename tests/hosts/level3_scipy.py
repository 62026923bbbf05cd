"""Each Level 3 routine through scipy.linalg.blas, beside NumPy, whose wheel has its own BLAS."""

import re
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import blas

from operands import DTYPES, by_hand, check_product, draw


def check_routines(letter):
    def call(name, *arguments):
        return getattr(blas, letter + name)(1, *arguments)

    a, b, d = draw(70, 50, letter), draw(50, 90, letter), draw(70, 50, letter)
    square = draw(50, 50, letter)
    np.fill_diagonal(square, 1024)
    upper = np.triu(square)
    assert_array_equal(call("gemm", a, b), by_hand(a, b))
    assert_array_equal(call("trmm", square, b), by_hand(upper, b))
    # The diagonal dominates, so the error is a small multiple of n times epsilon.
    bound = 12 * 50 * np.finfo(b.dtype).eps
    assert_allclose(call("trsm", square, by_hand(upper, b)), b, rtol=0, atol=bound)

    kinds = {"sy": np.transpose, "he": lambda x: x.conj().T}
    for kind in ("sy", "he") if letter in "cz" else ("sy",):
        flip = kinds[kind]
        whole = upper + flip(np.triu(square, 1))
        both = by_hand(a, flip(d)) + by_hand(d, flip(a))
        assert_array_equal(call(kind + "mm", square, b), by_hand(whole, b))
        assert_array_equal(call(kind + "rk", a), np.triu(by_hand(a, flip(a))))
        assert_array_equal(call(kind + "r2k", a, d), np.triu(both))


for letter in DTYPES:
    check_product(draw(70, 50, letter), draw(50, 90, letter))
    check_routines(letter)
print(*sorted(set(re.findall(r"\S+openblas\S+", Path("/proc/self/maps").read_text()))), sep="\n")
print("right")
