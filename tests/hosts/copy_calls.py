"""Prints a digest of what copy does in each type and spelling, with any increments, and of what
NumPy makes of it. A product comes first, to start the GPU."""

import ctypes
import itertools
import zlib

import numpy as np

SPACE = 120000
# count, then the start and increment of x and of y
CALLS = [
    *((n, 0, 7, 60000, 1) for n in (-3, 0, 1, 1023, 1024, 1025, 3001, 8193)),
    *((5000, 1, x, 60001, y) for x, y in itertools.product((-3, -1, 0, 1, 2, 11), repeat=2)),
    (19000, 60000, 3, 0, 2),
    (5000, 0, 2, 9999, 2),  # they meet
    (5000, 0, 2, 9998, 2),  # and overlap
    (5000, 0, 3, 3, 3),
    (5000, 3, 3, 0, 3),
    (5000, 0, 1, 0, 4),
]
TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}


def digest(routine, dtype, by_value):
    size = np.dtype(dtype).itemsize
    given = np.random.default_rng(1).integers(0, 256, SPACE * size, np.uint8)
    total = 0
    for n, x, incx, y, incy in CALLS:
        memory = given.copy()
        x, y = (ctypes.c_void_p(memory.ctypes.data + at * size) for at in (x, y))
        n, incx, incy = (
            i if by_value else ctypes.byref(ctypes.c_int32(i)) for i in (n, incx, incy)
        )
        routine(n, x, incx, y, incy)
        total = zlib.crc32(memory, total)
    return total


def main():
    ctypes.CDLL("libopenblas.so.0", ctypes.RTLD_GLOBAL)
    library = ctypes.CDLL(None)
    np.ones((64, 64)) @ np.ones((64, 64))
    for letter, dtype in TYPES.items():
        print(digest(getattr(library, f"{letter}copy_"), dtype, False))
        print(digest(getattr(library, f"cblas_{letter}copy"), dtype, True))
    for dtype in (np.float64, np.complex128):
        a = np.random.default_rng(1).normal(size=(20000, 12)).astype(dtype)
        print(zlib.crc32(np.linalg.qr(a)[0].copy()))


if __name__ == "__main__":
    main()
