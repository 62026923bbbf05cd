"""What a program may do while CUDA starts on a thread of liftblas's."""

import os
import re

import pytest
from test_own_names import build, build_library

import machine

SLOW_START = {"STANDIN_START_MS": 800, "OPENBLAS_NUM_THREADS": 1, "timeout": 60}
PRELUDE = """
import ctypes, sys, threading, time
import numpy as np

def multiply(n, dtype):
    assert (np.ones((n, n), dtype) @ np.ones((n, n), dtype) == n).all()

def until_cuda_starts():
    while "libcuda" not in open("/proc/self/maps").read():
        multiply(700, "D")
    time.sleep(0.1)
"""


def python(run, code, *arguments, **options):
    return run([*machine.python(), "-c", PRELUDE + code, *arguments], **SLOW_START, **options)


def test_a_long_loop_moves_to_the_gpu_and_may_end_while_cuda_starts(run):
    def reasons(count):
        result = run(machine.multiply(1100, 1100, 1100, count), OPENBLAS_NUM_THREADS=1)
        assert (result.warnings, result.stderr) == ([], "")
        return [call.reason for call in result.trace]

    if machine.sanitizer_runtimes():
        pytest.skip("slow under a sanitizer, where test_tune.py covers it")
    loop = reasons(26)
    waited = loop.count("startup")
    assert 0 < waited < 26 and loop[waited:] == ["faster"] * (26 - waited)
    for count in waited * 3 // 4, waited:
        assert reasons(count) == loop[:count]


# Its product only tells how many threads OpenBLAS lacks.
TELLING = """
#include <stdio.h>
int openblas_get_num_threads(void);
void dgemm_(void) { printf("%d", CORES - openblas_get_num_threads()); }
"""
LOOP = """
#include <stdlib.h>
void dgemm_();
int main(void) {
    int n = 1300, few = 20;
    double zero = 0, one = 1, *a = calloc(n * n, 8), *c = calloc(n * n, 8);
    for (int i = 0; i < 30; i++)
        dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
    dgemm_("N", "N", &few, &few, &few, &one, a, &n, a, &n, &zero, c, &n);
}
"""


@pytest.mark.skipif(not 2 <= len(os.sched_getaffinity(0)) <= 4, reason="sized for 2 to 4 cores")
def test_openblas_spares_a_core_for_the_start_and_gets_it_back(run):
    if machine.sanitizer_runtimes():
        pytest.skip("slow under a sanitizer")
    cores = len(os.sched_getaffinity(0))
    rest = ["-Wl,--no-as-needed", "-l:libopenblas.so.0"]
    complete = machine.ROOT / "tests/support/providers/complete.c"
    blas = build_library(run.cwd / "blas.so", TELLING, f"-DCORES={cores}", complete, *rest)
    program = build(run.cwd / "main", LOOP, blas)

    def lacking(**options):
        return run([program], OPENBLAS_NUM_THREADS=cores, keep="off", **options)

    traced = lacking()
    assert traced.calls("dgemm", "gpu")
    assert re.fullmatch("0+1+0", traced.stdout)
    assert lacking(observe=False, STANDIN_START_MS=800).stdout == traced.stdout
    assert lacking(gpu="none").stdout == "0" * 31


def test_a_librarys_constructor_may_multiply(run):
    """It holds the dynamic linker's lock, which the start needs."""
    code = "until_cuda_starts(); ctypes.CDLL(sys.argv[1]); time.sleep(2); multiply(99, 'd')"
    result = python(run, code, machine.CLIENTS / "libconstructor.so", route_dgemm="gpu")
    assert [call.reason for call in result.calls("dgemm")] == ["startup", "route"]
    result.assert_offloaded("dgemm")


def test_another_thread_may_exit(run):
    code = "until_cuda_starts(); threading.Thread(target=ctypes.CDLL(None).exit, args=[7]).start()"
    result = python(run, code, check=False)
    assert (result.returncode, result.stderr) == (7, "")


def test_a_call_that_is_starting_cuda_itself_learns_what_it_finds(run):
    code = """
threading.Thread(target=multiply, args=[99, "f"]).start()
until_cuda_starts()
for _ in range(30):
    multiply(700, "D")
"""
    options = {**SLOW_START, "STANDIN_START_MS": 3000}
    command = [*machine.python(), "-c", PRELUDE + code]
    result = run(command, route_sgemm="gpu", NVIDIA_TF32_OVERRIDE=1, **options)
    assert result.reasons("sgemm") == {"precision": 1}
