"""Counts past 2^31, through NumPy's 64-bit BLAS. Each takes 9 GB of host memory.

The operands are small integers, so the results are exact.
"""

import pytest

import machine

pytestmark = pytest.mark.real_gpu

MANY_ELEMENTS = """
import numpy as np
n, period = 46341, 61
random = np.random.default_rng(1)
rows = random.integers(-4, 5, (period, 64))
b = random.integers(-4, 5, (64, n))
c = np.resize(rows, (n, 64)).astype("f") @ b.astype("f")
expected = (rows @ b).astype("f")
for i in range(0, n, period):
    assert np.array_equal(c[i : i + period], expected[: n - i]), i
"""

# NumPy would send a product with one column to gemv, so the routine is called by name.
LONG_DIMENSION = """
import ctypes, sys
import numpy as np
sizes = dict(m=1, n=1, k=1) | {sys.argv[1]: 2**31 + 5}
m, n, k = sizes.values()
places = [0, 12345, 2**31 - 1, 2**31, 2**31 + 4]
a, b, c = (np.zeros(size, "f") for size in (m * k, k * n, m * n))
for operand in (a, b):
    operand[places if operand.size > 1 else 0] = [1, 2, 3, 4, 5] if operand.size > 1 else 2
c[:] = np.nan

def operand(array, ld):
    return ctypes.c_void_p(array.ctypes.data), ctypes.c_int64(ld)

column_major, plain = 102, 111
ctypes.CDLL(None).scipy_cblas_sgemm64_(
    column_major, plain, plain, *map(ctypes.c_int64, (m, n, k)),
    ctypes.c_float(1), *operand(a, m), *operand(b, k), ctypes.c_float(0), *operand(c, m))
if k > 1:
    assert c[0] == 55
else:
    assert list(c[places]) == [2, 4, 6, 8, 10]
    c[places] = 0
    assert c.min() == c.max() == 0
"""


def test_a_result_with_more_than_two_to_the_31_elements(run):
    result = run([*machine.python(), "-c", MANY_ELEMENTS], route="gpu")
    result.assert_offloaded("sgemm")


@pytest.mark.parametrize("dimension", ["m", "n", "k"])
def test_a_dimension_past_two_to_the_31(run, dimension):
    result = run([*machine.python(), "-c", LONG_DIMENSION, dimension], route="gpu")
    assert result.warnings == []
    assert [call.sizes[dimension] for call in result.calls("sgemm", "gpu")] == [2**31 + 5]
