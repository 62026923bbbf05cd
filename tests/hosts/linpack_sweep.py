"""lapack_sweep.py for R's routines, which ctypes takes from libR. Arguments: STEP LIBRARY."""

import ctypes
import sys

import numpy as np

from lapack_sweep import sweep

ROWS, COLS, SIDES = 40, 7, 2


def fit(library):
    """All that dqrls and dqrrsd write, for a design with a zero column."""
    random = np.random.default_rng(1)
    x, y = random.normal(size=(COLS, ROWS)), random.normal(size=(SIDES, ROWS))
    x[2] = 0
    b, rsd, qty, again = np.ones((SIDES, COLS)), *np.ones((3, SIDES, ROWS))
    rows, cols, sides, rank = (np.array([size], np.int32) for size in (ROWS, COLS, SIDES, 0))
    labels, qraux, work = np.arange(COLS, dtype=np.int32), np.ones(COLS), np.ones(2 * COLS)
    tol = np.array([1e-7])
    for routine, *arrays in [
        (library.dqrls_, x, rows, cols, y, sides, tol, b, rsd, qty, rank, labels, qraux, work),
        (library.dqrrsd_, x, rows, rank, qraux, y, sides, again),
    ]:
        routine(*(array.ctypes for array in arrays))
    return np.concatenate([v.ravel() for v in (x, y, b, rsd, qty, rank, labels, qraux, again)])


def main():
    step, path = sys.argv[1:]
    expected = fit(ctypes.CDLL(path, ctypes.RTLD_GLOBAL))

    def check_once(_):
        error = np.abs(fit(ctypes.CDLL(None)) - expected).max()
        return None if error < 1e-13 else f"off by {error}"

    sweep(int(step), check_once)


if __name__ == "__main__":
    main()
