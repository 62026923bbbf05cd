"""Checks a BLAS and LAPACK that ctypes has opened, in routines that liftblas has and lacks."""

import ctypes


def doubles(values):
    return (ctypes.c_double * len(values))(*values)


def integer(value):
    """A reader of 64 bits would find junk above it."""
    return (ctypes.c_int32 * 2)(value, -1)


def check(blas, n=24):
    a, b = [i % 7 for i in range(n * n)], [i % 5 for i in range(n * n)]
    c, size, one, zero = doubles(a), integer(n), doubles([1]), doubles([0])
    blas.dgemm_(
        b"N", b"N", size, size, size, one, doubles(a), size, doubles(b), size, zero, c, size
    )
    cells = [(i, j) for j in range(n) for i in range(n)]
    assert c[:] == [sum(a[i + p * n] * b[p + j * n] for p in range(n)) for i, j in cells]

    square, info = doubles([4 * (i == j) for i, j in cells]), integer(9)
    blas.dpotrf_(b"L", size, square, size, info)
    assert (square[:], info[:]) == ([2 * (i == j) for i, j in cells], [0, -1])

    blas.cblas_dasum.restype = blas.dlange_.restype = blas.dlansy_.restype = ctypes.c_double
    assert blas.cblas_dasum(n * n, doubles(a), 1) == sum(a)
    assert blas.dlange_(b"M", size, size, doubles(a), size, None) == 6
    assert blas.dlansy_(b"M", b"L", size, doubles(a), size, None) == 6
    print("right")
