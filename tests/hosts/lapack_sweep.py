"""Fails the stand-in's Nth call in a new process, for N = 1, 1 + STEP, ... until a check needs
fewer calls than that. Prints a line for each failure, and then the last N.

lapack_sweep.py STEP LETTER:FAMILY:KIND:SIZE:TURN
"""

import ctypes
import itertools
import os
import signal
import sys
import traceback

from lapack_calls import Lapack
from lapack_residuals import check

SURVIVED, WRONG, UNHARMED, PATIENCE_SECONDS = 0, 10, 11, 60


def child(check_once, driver, nth):
    os.environ["STANDIN_FAIL"] = str(nth)
    signal.alarm(PATIENCE_SECONDS)
    fault = check_once(driver)
    if fault:
        print(f"STANDIN_FAIL={nth} {fault}", flush=True)
        return WRONG
    return SURVIVED if driver.standin_failures() else UNHARMED


def sweep(step, check_once):
    """`check_once` is given the driver, and returns what is wrong, if anything. It should make
    several calls, so that the later ones meet whatever the failure has left behind."""
    driver = ctypes.CDLL("libcuda.so.1")
    # Loaded here once, instead of in every child.
    driver.standin_cpu(b"dgemm_")
    ctypes.CDLL("libcublas.so.13")
    ctypes.CDLL("libcusolver.so.12")
    for nth in itertools.count(1, step):
        pid = os.fork()
        if pid == 0:
            try:
                os._exit(child(check_once, driver, nth))
            except Exception:
                traceback.print_exc()
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if status not in (SURVIVED, WRONG, UNHARMED):
            print(f"STANDIN_FAIL={nth}: exit status {status}", flush=True)
        if status != SURVIVED:
            print(nth)
            return


def main():
    step, case = sys.argv[1:]
    lapack = Lapack(case[0])

    def check_once(driver):
        # Without its kernels, the card cannot serve some routines.
        fault = check(lapack, case, excused=["failed", "no_memory", "no_gpu", "option"])
        if len(lapack.warnings) > (driver.standin_failures() > 0):
            return f"warnings: {lapack.warnings}"
        return fault

    sweep(int(step), check_once)


if __name__ == "__main__":
    main()
