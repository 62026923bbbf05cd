"""Products whose results are known exactly. The first argument names the case, or
gives a value for the factors' first elements; with @end, for a's last."""

import sys

import numpy as np

case, dtype, n, k = sys.argv[1], np.dtype(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
digits = np.finfo(dtype).nmant + 1
random = np.random.default_rng(3)


def draw(make, *shape):
    return (make(shape) + 1j * make(shape) if dtype.kind == "c" else make(shape)).astype(dtype)


def integers(limit):
    return lambda shape: random.integers(-limit, limit + 1, shape)


def wide(x):
    return x.astype(np.result_type(x, np.float64 if digits == 24 else np.longdouble))


a, b = draw(random.standard_normal, n, k), draw(random.standard_normal, k, n)
if case == "permutation":
    order = random.permutation(k)
    assert np.array_equal(a @ np.eye(k, dtype=dtype), a)
    assert np.array_equal(np.eye(k, dtype=dtype)[order] @ b, b[order])
elif case == "integers":
    # Sums of magnitudes stay below 2^digits, and the large factor is as long as that allows.
    for small in (1, 2, 15):
        a = draw(integers((2 ** (digits - 1) - 1) // (small * k)), n, k)
        b = draw(lambda shape, top=small: random.choice([-top, top], shape), k, n)
        assert np.array_equal(a @ b, wide(a) @ wide(b))
        assert np.array_equal(b.T @ a.T, wide(b.T) @ wide(a.T))
else:
    value, _, late = case.partition("@")
    if late:
        a[-1, -1] = float(value)
    else:
        a[0, 0] = b[0, 0] = float(value)
    with np.errstate(all="ignore"):
        c, exact = a @ b, wide(a) @ wide(b)
        finite = np.isfinite(exact.astype(dtype))
    bound = k * np.finfo(dtype).eps * (wide(abs(a)) @ wide(abs(b)))
    assert np.array_equal(np.isfinite(c), finite)
    assert np.all(abs(c[finite] - exact[finite]) <= bound[finite])
    assert dtype.kind == "c" or np.array_equal(
        c[~finite], exact[~finite].astype(dtype), equal_nan=True
    )
