"""Runs the Level 3 programs of tests/blackbox, and reads the stand-in's account of a run."""

import pytest

import machine

PROGRAMS = machine.BUILD / "tests/blackbox"
KIB = 1 << 10
MIB = 1 << 20

TWO_CARDS = "sms=132;sms=66,memory=8G"
# The third card is slow in double precision, and no peer of the others.
THREE_CARDS = "sms=100;sms=132,memory=4G;sms=60,mhz=1400,fp64=4,memory=2G,peer=0"
# So slow that sharing even a small call pays, without `tile`.
SLOW_CARDS = ";".join(f"sms={sms},mhz=1,fp64=64" for sms in (1, 3, 2))

once_is_enough = pytest.mark.skipif(
    bool(machine.sanitizer_runtimes()), reason="slow under a sanitizer, and runs no other code"
)


def launch(run, program, *arguments, **options):
    # ThreadSanitizer cannot see how OpenBLAS's threads synchronise.
    if machine.sanitizer_runtimes():
        options["OPENBLAS_NUM_THREADS"] = 1
    return run([PROGRAMS / program, *arguments], **options)


def properties(run, test, *, types="sdcz", cases=0, size=40, seed=1, cards=1, **options):
    """Runs a test of level3.c. Returns the result, the number of calls and their digest."""
    if machine.sanitizer_runtimes():
        cases, size = min(cases or 8, 1 if size > 100 else 4), min(size, 400)
    result = launch(run, "level3", test, types, cases, size, seed, cards, **options)
    calls, digest = result.stdout.splitlines()[-1].split()
    assert len(result.trace) == int(calls)
    return result, int(calls), digest


def call(run, problem, times=1, **options):
    """Makes and checks one call, such as "dgemm LUNNN 4 4 4 1": routine, flags, m, n, k, beta.

    The flags are side, uplo, transa, transb and diag. After them, "+ac" puts a and c in GPU memory.
    """
    options = {"route": "gpu"} | options
    result = launch(run, "level3_call", *problem.split(), times, **options)
    assert len(result.trace) == times
    return result


def measure(run, problem, times=1, **options):
    """As `call`, on the stand-in and wholly offloaded. Returns the stand-in's statistics."""
    result = call(run, problem, times, gpu="standin", **options)
    assert_all_offloaded(result)
    return result.standin[0]


def assert_all_offloaded(result):
    assert result.warnings == []
    assert result.calls(where="cpu")[:3] == []
    assert result.calls(where="gpu")
