"""A factorization of more than 2^31 elements, where some versions of cuSOLVER overflow.

It takes 18 GB of host memory. The check of the residual knows no version of cuSOLVER, and
test_lapack_checks.py shows that it catches wrong factors and pivots. This shows that it holds at
this size: the result is right, and the card's unless the check has refused it.
"""

import pytest

import machine

pytestmark = pytest.mark.real_gpu

SCRIPT = """
import numpy as np
from scipy.linalg import lapack
n = 46400
random = np.random.default_rng(1)
column, x = random.standard_normal(2 * n, "f"), random.standard_normal(n)
a = np.empty((n, n), "f", order="F")
b = np.zeros(n)
for j in range(n):
    a[:, j] = column[j : j + n]
    a[(j + n // 2) % n, j] = 4 * n
    b += a[:, j] * x[j]
lu, pivots, info = lapack.sgetrf(a, overwrite_a=True)
assert info == 0
for i, other in enumerate(pivots):
    b[[i, other]] = b[[other, i]]
for j in range(n):
    b[j + 1 :] -= lu[j + 1 :, j] * b[j]
for j in reversed(range(n)):
    b[j] /= lu[j, j]
    b[:j] -= lu[:j, j] * b[j]
assert abs(b - x).max() < n * np.finfo("f").eps
"""


def test_getrf_of_more_than_two_to_the_31_elements(run):
    command = [*machine.python(module="scipy"), "-c", SCRIPT]
    result = run(command, route_getrf="gpu", timeout=900)
    assert result.reasons("sgetrf")["inaccurate"] or result.total("gpu_calls", "sgetrf") == 1
