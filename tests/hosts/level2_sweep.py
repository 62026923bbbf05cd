"""As lapack_sweep.py, for a Level 2 call.

level2_sweep.py STEP CASE
"""

import sys

from level2_calls import Blas, Case

from lapack_sweep import sweep

TWO_PIECES = 17000  # just over 256 KiB
CASES = {
    "short": Case("d", "fortran", "gemv", 9, 7, trans="T", beta=2),
    "strided": Case("z", "row", "trsv", 9, 9, "U", "C", "N", incx=-2),
    "long": Case("z", "fortran", "gemv", TWO_PIECES, 1, trans="N"),
    "long and read": Case("z", "fortran", "gemv", TWO_PIECES, 1, trans="N", beta=2),
}


def main():
    step, case = int(sys.argv[1]), CASES[sys.argv[2]]
    blas = Blas("libopenblas.so.0")
    sweep(step, lambda _: blas.check(case) or blas.check(case))


if __name__ == "__main__":
    main()
