"""With `warm`, no route depends on how far the start in the background has come."""

import machine

SLOW_FP64 = {"warm": "on", "STANDIN_DEVICES": "sms=2,mhz=1500,fp64=64", "OPENBLAS_NUM_THREADS": 1}
PRELUDE = """
import os, sys, threading, time
import numpy as np

def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.005)

def multiply(n, dtype):
    assert (np.ones((n, n), dtype) @ np.ones((n, n), dtype) == n).all()
"""

# The first calls would go to the card if it were a fast one.
MIXED = """
wait_for("held")
if sys.argv[1] == "after":
    open("go", "w").close()
    while "libcublas" not in open("/proc/self/maps").read():
        time.sleep(0.005)
threading.Timer(0.5, open, ["go", "w"]).start()
for _ in range(3):
    np.linalg.cholesky(np.eye(700))
for dtype in "dfd":
    multiply(1000, dtype)
    np.linalg.cholesky(np.eye(700))
"""


def routes(run, code, *arguments, hold):
    command = [*machine.python(), "-c", PRELUDE + code, *arguments]
    result = run(command, STANDIN_HOLD=hold, timeout=60, **SLOW_FP64)
    assert result.warnings == []
    for name in "held", "go":
        (run.cwd / name).unlink()
    return [(call.routine, call.where, call.reason) for call in result.trace]


def test_calls_before_during_and_after_the_start_take_the_same_routes(run):
    before = routes(run, MIXED, "held", hold="cuInit")
    assert routes(run, MIXED, "held", hold="cublasCreate") == before
    assert routes(run, MIXED, "after", hold="cuInit") == before
    assert [route[1:] for route in before if route[0].endswith("gemm")] == [
        ("cpu", "slower"),
        ("gpu", "faster"),
        ("cpu", "slower"),
    ]


def test_a_call_that_the_card_is_too_slow_for_does_not_wait_until_it_is_open(run):
    code = 'wait_for("held"); multiply(1000, "d"); open("go", "w").close()'
    assert routes(run, code, hold="cublasCreate") == [("dgemm", "cpu", "slower")]
