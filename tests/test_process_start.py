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
#include <unistd.h>
int openblas_get_num_threads(void);
_Atomic int lacking, pause_us;
void dgemm_(void) {
    dprintf(1, "%d", lacking = CORES - openblas_get_num_threads());
    usleep(pause_us);
}
"""
PROGRAM = """
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void dgemm_(), openblas_set_num_threads(int);
extern _Atomic int lacking, pause_us;
double zero = 0, one = 1, *a, *c;
void multiply(int n, int cols) {
    dgemm_("N", "N", &n, &cols, &n, &one, a, &n, a, &n, &zero, c, &n);
}
void loop(int count) { while (count--) multiply(1300, 1300); }
void until_the_start(void) { for (int i = 0; i < 30 && !lacking; i++) loop(1); }
void *thin_later(void *none) { usleep(100000); multiply(1300, 1); return none; }
int main(void) {
    a = calloc(6000 * 6000, 8), c = calloc(6000 * 6000, 8);
    openblas_set_num_threads(CORES);
    STEPS;
    multiply(20, 20);
}
"""
CORES = len(os.sched_getaffinity(0))


@pytest.fixture
def lacking(run):
    """Runs these steps, and returns a digit for each product. A small one comes last."""
    if not 2 <= CORES <= 4 or os.cpu_count() != CORES:
        pytest.skip("sized for 2 to 4 cores")
    if machine.sanitizer_runtimes():
        pytest.skip("slow under a sanitizer")

    def digits(steps, threads=CORES, **options):
        rest = ["-Wl,--no-as-needed", "-l:libopenblas.so.0", "-pthread", f"-DCORES={threads}"]
        complete = machine.ROOT / "tests/support/providers/complete.c"
        blas = build_library(run.cwd / "blas.so", TELLING, complete, *rest)
        program = build(run.cwd / "main", PROGRAM.replace("STEPS", steps), blas, *rest)
        return run([program], keep="off", **options)

    return digits


def test_openblas_spares_a_core_for_the_start_and_gets_it_back(lacking):
    traced = lacking("loop(30)")
    assert traced.calls("dgemm", "gpu")
    assert re.fullmatch("0+1+0", traced.stdout)
    assert lacking("loop(30)", observe=False, STANDIN_START_MS=800).stdout == traced.stdout


@pytest.mark.parametrize("options", [{"gpu": "none"}, {"STANDIN_DEVICES": 0}])
def test_it_spares_none_without_a_gpu(lacking, options):
    if "STANDIN_DEVICES" in options and machine.GPU_PRESENT:
        pytest.skip("the device files tell of a GPU")
    assert lacking("loop(30)", **options).stdout == "0" * 31

    limited = "openblas_set_num_threads(1); loop(3); openblas_set_num_threads(CORES)"
    assert lacking(limited + "; multiply(1300, 1)", **options).stdout[3:] == "00"


def test_calls_that_overlap_give_the_core_back(lacking):
    """With more threads than cores, as under a cgroup's quota."""
    steps = """until_the_start(); pause_us = 200000; pthread_t other;
        pthread_create(&other, 0, thin_later, 0); multiply(1300, 1); pthread_join(other, 0)"""
    assert re.fullmatch("0+1+0", lacking(steps, CORES + 2, STANDIN_START_MS=0).stdout)


@pytest.mark.parametrize(
    "steps",
    [
        "if (!fork()) multiply(1300, 1), _exit(0); wait(0)",
        "multiply(6000, 6000)",
    ],
    ids=["a child", "a call that has waited for a slow card"],
)
def test_no_core_is_spared_where_nothing_starts(lacking, steps):
    result = lacking("until_the_start();" + steps, STANDIN_DEVICES="sms=2,mhz=1500,fp64=64")
    assert re.fullmatch("0+100", result.stdout)


def test_a_loop_of_short_calls_learns_that_there_is_no_gpu(run):
    if machine.sanitizer_runtimes():
        pytest.skip("slow under a sanitizer")
    result = run(machine.multiply(1100, 1100, 1100, 26), OPENBLAS_NUM_THREADS=1, gpu="none")
    assert [result.trace[0].reason, result.trace[-1].reason] == ["startup", "no_gpu"]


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
