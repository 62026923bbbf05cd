"""Checks families of LAPACK routines on each kind of matrix. Prints a line for each failure.

lapack_residuals.py BITS LETTER:FAMILY:KIND:SIZE:TURN...

EXCUSED, in the environment, is a reason for which any call may stay on the CPU.
"""

import contextlib
import os
import sys

import lapack_linear as linear
import lapack_pivoted as pivoted
import lapack_schur as schur
import lapack_spectral as spectral
from lapack_calls import Lapack
from lapack_trial import Declined, Trial


def check(lapack, case, excused):
    """What is wrong, or None."""
    _, family, kind, size, turn = case.split(":")
    function = (vars(linear) | vars(pivoted) | vars(schur) | vars(spectral))[family]
    try:
        with contextlib.suppress(Declined):
            function(Trial(lapack, kind, int(size), int(turn), excused))
    except AssertionError as error:
        return f"{case} {lapack.latest}: {error}"
    return None


def main():
    for case in sys.argv[2:]:
        lapack = Lapack(case[0], int(sys.argv[1]))
        if fault := check(lapack, case, os.environ.get("EXCUSED", "").split()):
            print(fault, flush=True)
        for warning in lapack.warnings:
            print(warning)


if __name__ == "__main__":
    main()
