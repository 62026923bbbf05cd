"""Inputs on which cuSOLVER alone goes wrong.

lapack_cases.py CASE DIVISOR, which divides the sizes.
"""

import ctypes
import hashlib
import sys

import numpy as np
import scipy.linalg

random = np.random.default_rng(0)


def low_rank(divisor):
    """A covariance of low rank with many zero rows."""
    for n, rank, kept in (1500, 8, 0.25), (3000, 5, 0.1):
        for dtype in np.float64, np.float32, np.complex64, np.complex128:
            g = random.standard_normal((n // divisor, 2 * rank)).view(complex)
            g = (g if np.dtype(dtype).kind == "c" else g.real) * (random.random((len(g), 1)) < kept)
            a, eps = (g @ g.conj().T).astype(dtype), np.finfo(dtype).eps
            for driver in "evd", "evr":
                w, v = scipy.linalg.eigh(a, driver=driver)
                assert abs(v.conj().T @ v - np.eye(len(a))).max() < 50 * eps, (n, dtype, driver)
                assert abs(a @ v - v * w).max() < 50 * eps * w[-1], (n, dtype, driver)


def graded(divisor):
    """Columns on scales from 1e5 down to 1e-5. Their logarithms add up to zero."""
    plain = random.standard_normal((5000 // divisor, 1200 // divisor))
    y, expected = plain * np.logspace(5, -5, plain.shape[1]), np.linalg.slogdet(plain.T @ plain)[1]
    a = y.T @ y
    for values in (
        np.linalg.eigvalsh(a),
        np.linalg.eigvalsh(a[::-1, ::-1], UPLO="U"),
        scipy.linalg.eigvalsh(a),
        scipy.linalg.eigvalsh(a, np.eye(len(a))),
        np.square(scipy.linalg.svdvals(y)),
        np.square(scipy.linalg.svdvals(y.T)),
    ):
        assert values.min() > 0
        assert abs(np.log(values).sum() - expected) < 1e-10


def cyclic(divisor):
    """The roots of unity. CuPy, if it is there, must outlive them."""
    try:
        import cupy
    except ImportError:
        cupy = np
    ones = cupy.ones(9)
    for n in 600 // divisor, 1000 // divisor:
        values = np.linalg.eig(np.roll(np.eye(n, dtype=complex), 1, 0))[0]
        roots = np.exp(2j * np.pi * np.arange(n) / n)
        assert abs(np.subtract.outer(values, roots)).min(axis=0).max() < 1e-12
    assert (ones + ones).sum() == 18


def graded_general(_):
    """Too graded for the shift that keeps zgeev from failing."""
    scales, noise = np.logspace(0, -7.5, 150), random.standard_normal((150, 300)).view(complex)
    np.linalg.eigvals(scales[:, None] * (np.eye(150) + (noise + noise.conj().T) / 200) * scales)


def trapped(_):
    """The check's sums overflow, while the program has made that a trap."""
    a = 3e307 * (np.eye(300) + 1e-3)
    libm, traps = ctypes.CDLL("libm.so.6"), 0b1101  # overflow, division by zero, invalid
    libm.feclearexcept(0b111111)
    libm.feenableexcept(traps)
    factor, info = scipy.linalg.lapack.dpotrf(a)
    libm.fedisableexcept(traps)
    assert info == 0 and np.isclose(factor[0, 0] ** 2, a[0, 0])


def sylvester(_):
    """latdf reads a vector from gecon's workspace. Prints what comes of it."""
    a, b, c, d, e, f = random.standard_normal((6, 12, 12))
    (a, d, *_), (b, e, *_) = scipy.linalg.qz(a, d), scipy.linalg.qz(b, e)
    for job in 2, 4:
        print(scipy.linalg.lapack.dtgsyl(a, b, c, d, e, f, ijob=job, lwork=1000)[3])


def complex_diagonal(divisor):
    """LAPACK's lauum reads the diagonal's imaginary parts in only some of its steps."""
    a = random.standard_normal((800 // divisor, 1600 // divisor)).view(complex)
    print(hashlib.sha256(scipy.linalg.lapack.zlauum(a)[0].tobytes()).hexdigest())


def indefinite(divisor):
    """Trial factorizations, which fail at once: on the diagonal, or within the first rows."""
    a = random.standard_normal((3000 // divisor,) * 2)
    a += a.T
    for last, rest in (-1, 4 * len(a)), (1, 1):
        np.fill_diagonal(a, rest)
        a[-1, -1] = last
        for _ in range(10):
            assert scipy.linalg.lapack.dpotrf(a, clean=False)[1] > 0


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
