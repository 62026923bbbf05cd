"""A matrix in memory of a chosen kind, whose products are checked exactly."""

import ctypes
import mmap
import os
from pathlib import Path

import numpy as np

PAGE = mmap.PAGESIZE
ROWS, COLS = 2100, 2050  # 33 MiB, which malloc always maps by itself
BYTES = ROWS * COLS * 8
PRIVATE = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
FIXED = 0x10

libc = ctypes.CDLL(None, use_errno=True)
for name in "mmap", "malloc", "realloc":
    getattr(libc, name).restype = ctypes.c_void_p
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
libc.realloc.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
libc.munmap.argtypes = libc.realloc.argtypes
libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
libc.free.argtypes = [ctypes.c_void_p]

rng = np.random.default_rng(1)
CONTENT = rng.integers(-9, 10, (ROWS, COLS)).astype(float)


def map_pages(size=BYTES + PAGE, flags=PRIVATE, file=-1, at=None):
    return libc.mmap(at, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, file, 0)


def at(address):
    return np.frombuffer((ctypes.c_char * BYTES).from_address(address)).reshape(ROWS, COLS)


def filled(address):
    """It begins and ends in the middle of a page."""
    a = at(address + 64)
    a[:] = CONTENT
    return a


log = Path(os.environ["LIFTBLAS_LOG_FILE"]).open()  # noqa: SIM115
trace = log.read  # what it has gained since the last look


def product_was_kept(a):
    x = rng.integers(1, 10, a.shape[1]).astype(float)
    y = a @ x
    assert (y == np.einsum("ij,j->i", a, x)).all(), "a stale or wrong product"
    return " kept=" in trace()


def keep(a, most=400):
    """Multiplies until the matrix is found on the card, and returns whether it was."""
    x = np.ones(a.shape[1])
    for _ in range(most):
        a @ x
        if " kept=" in trace():
            return product_was_kept(a)
    return False
