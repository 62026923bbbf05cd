"""Threads, processes and other jobs that want the same card."""

import contextlib
import subprocess
import time

import pytest

import machine

ONE_THREAD = {"OPENBLAS_NUM_THREADS": 1}
SEATS = 4
PRELUDE = """
import ctypes, os, sys, threading, time
import numpy as np

def multiply(n, dtype="d"):
    assert (np.ones((n, n), dtype) @ np.ones((n, n), dtype) == n).all()

def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.01)

def has_context():
    active = ctypes.c_int()
    cuda = ctypes.CDLL("libcuda.so.1")
    cuda.cuDevicePrimaryCtxGetState(0, ctypes.byref(ctypes.c_uint()), ctypes.byref(active))
    return active.value
"""


def python(run, code, **options):
    """A single-precision product is forced onto the card, so that it can start CUDA."""
    options = {"route_sgemm": "gpu", **ONE_THREAD, **options}
    return run([*machine.python(), "-c", PRELUDE + code], **options)


def reasons(result):
    return [call.reason for call in result.calls("dgemm")]


def callers(run, count, rounds, order, **options):
    return run([machine.CLIENTS / "callers", count, rounds, order], **ONE_THREAD, **options)


@contextlib.contextmanager
def rival_on_the_card(run, **options):
    """A process whose twelve threads stay in the middle of a product until it is killed."""
    env = run.environment(route="gpu", STANDIN_HOLD="Dgemm", observe=False, **ONE_THREAD, **options)
    command = [machine.CLIENTS / "callers", "12", "1", "600"]
    with subprocess.Popen(command, env=env, cwd=run.home) as rival:
        try:
            while not (run.home / "held").exists():
                assert rival.poll() is None
                time.sleep(0.01)
            time.sleep(1)
            yield rival
        finally:
            rival.kill()


def test_calls_of_several_threads_overlap_within_bounded_memory(run):
    result = callers(run, 8, 4, 150, route="gpu", threads=3)
    assert (result.warnings, result.total("gpu_calls")) == ([], 8 * 4 * 2)
    if result.standin:
        (alone,) = callers(run, 1, 1, 150, route="gpu").standin
        assert 1 < result.standin[0]["pinned_bytes"] / alone["pinned_bytes"] <= SEATS


def test_overlapping_calls_share_the_memory_cap(run):
    result = callers(run, 8, 4, 100, route="gpu", gpu_memory="16M", gpu="standin")
    assert result.total("gpu_calls") == 8 * 4 * 2
    assert result.standin[0]["devices"][0]["peak_bytes"] <= 16 << 20


@pytest.mark.parametrize("mode", ["once", "sticky"])
def test_concurrent_callers_survive_a_failure_at_any_time(run, mode):
    (unharmed,) = callers(run, 4, 3, 60, route="gpu", gpu="standin").standin
    failures = 0
    for call in range(1, unharmed["calls"], unharmed["calls"] // 30):
        result = callers(run, 4, 3, 60, route="gpu", STANDIN_FAIL=call, STANDIN_FAIL_MODE=mode)
        assert len(result.warnings) <= 2
        failures += sum(stats["failures"] for stats in result.standin)
    assert failures >= 15


def test_a_thread_computes_on_its_own_core_when_the_wait_would_cost_more(run):
    code = """
multiply(9, "f")
long = threading.Thread(target=multiply, args=[1200, "D"])
long.start()
await_file("held")
multiply(300)
open("go", "w")
long.join()
time.sleep(0.7)
multiply(300)
"""
    result = python(run, code, STANDIN_HOLD="Zgemm", route_zgemm="gpu")
    assert reasons(result) == ["busy", "faster"]
    result.assert_offloaded("zgemm", "dgemm")


def test_a_worker_that_cannot_gain_holds_no_context_until_its_rival_is_killed(run):
    loop = machine.multiply(250, 250, 250, 20 if machine.sanitizer_runtimes() else 400)
    with rival_on_the_card(run) as rival:
        result = run(loop, gpu="standin", **ONE_THREAD)
        assert (result.reasons()["busy"] > 15, result.standin) == (True, [])
        rival.kill()
        time.sleep(0.5)  # it is not reaped yet
        after = run(loop, gpu="standin", **ONE_THREAD)
    assert "busy" not in reasons(after)
    assert reasons(after) == reasons(run(loop, gpu="standin", **ONE_THREAD))


def test_processes_with_other_cards_are_no_rivals(run):
    with rival_on_the_card(run, STANDIN_DEVICES=2, gpus=1):
        result = run(machine.multiply(300, 300, 300, 3), STANDIN_DEVICES=2, gpus=0, **ONE_THREAD)
    assert reasons(result) == ["startup"] * 3


def test_a_forked_worker_gets_the_card_when_the_parent_has_done_little(run):
    code = """
for _ in range(8):
    multiply(400)
if os.fork() == 0:
    multiply(9, "f")
    time.sleep(0.7)
    multiply(400)
    sys.exit()
assert os.wait()[1] == 0
"""
    assert reasons(python(run, code, gpu="standin")) == ["startup"] * 8 + ["faster"]


def test_someone_elses_job_is_noticed_and_the_card_is_tried_again(run):
    code = """
multiply(9, "f")
multiply(400)
open("neighbour", "w")
time.sleep(0.1)
for _ in range(3):
    multiply(400)
os.remove("neighbour")
time.sleep(0.6)
multiply(400)
"""
    result = python(run, code, STANDIN_NEIGHBOUR="computes")
    assert reasons(result) == ["faster", "busy", "busy", "busy", "faster"]


def test_cuda_is_not_started_beside_a_job_that_leaves_nothing_to_gain(run):
    (run.cwd / "neighbour").touch()
    result = run(machine.multiply(400, 400, 400, 150), STANDIN_NEIGHBOUR="computes", **ONE_THREAD)
    assert (set(reasons(result)), result.standin) == ({"startup", "busy"}, [])


@pytest.mark.parametrize(("neighbour", "reason"), [("fills", "no_memory"), ("locks", "busy")])
def test_a_card_that_could_not_be_opened_is_tried_again(run, neighbour, reason):
    code = """
open("neighbour", "w")
multiply(99)
os.remove("neighbour")
multiply(99)
time.sleep(3)
multiply(99)
"""
    result = python(run, code, route="gpu", STANDIN_NEIGHBOUR=neighbour)
    assert reasons(result) == [reason, reason, "route"]
    result.assert_offloaded("dgemm")


@pytest.mark.parametrize("exclusive", [0, 1])
def test_an_idle_process_lets_go_of_an_exclusive_card(run, exclusive):
    code = """
for _ in range(2):
    multiply(99)
    assert np.allclose(np.linalg.solve(2 * np.eye(99), np.ones(99)), 0.5)
    print(has_context())
    time.sleep(3.6)
    print(has_context())
"""
    result = python(run, code, route="gpu", STANDIN_DEVICES=f"exclusive={exclusive}")
    assert result.stdout.split() == ["1", str(1 - exclusive)] * 2
    assert (result.warnings, result.total("gpu_calls")) == ([], 4)


@pytest.mark.parametrize("order", ["own(); multiply(99)", "multiply(99); own()"])
def test_the_programs_own_context_on_an_exclusive_card_stays(run, order):
    code = f"""
cuda, context, memory = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
def own():
    assert not cuda.cuInit(0) and not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not cuda.cuCtxSetCurrent(context) and not cuda.cuMemAlloc_v2(ctypes.byref(memory), 64)
{order}
time.sleep(3.6)
assert has_context() and not cuda.cuMemFree_v2(memory)
multiply(99)
"""
    result = python(run, code, route="gpu", STANDIN_DEVICES="exclusive=1")
    assert (result.warnings, reasons(result)) == ([], ["route"] * 2)


@pytest.mark.skipif(bool(machine.sanitizer_runtimes()), reason="its locks do not survive the fork")
@pytest.mark.parametrize(
    ("name", "status"), [("fork_during", 0), ("cancel", 0), ("exit_during", 7)]
)
def test_a_fork_a_cancellation_or_an_exit_while_calls_overlap(run, name, status):
    """OpenBLAS itself crashes if threads call it during the exit."""
    reference = machine.system_file("blas/libblas.so.3")
    options = {"route": "gpu", "cpu_blas": reference, "COMPANY": 5, "timeout": 60, "check": False}
    result = run([machine.CLIENTS / "process", name], **options)
    assert (result.returncode, result.warnings) == (status, [])
    assert result.calls("dgemm", "gpu")


def test_a_further_lease_that_cannot_be_opened_costs_one_call(run):
    result = callers(run, 4, 20, 150, route="gpu", STANDIN_FAIL_IN="cublasCreate", STANDIN_FAIL=2)
    assert result.reasons() == {"failed": 1}


@pytest.mark.parametrize(("backend", "starts"), [("loky", False), ("multiprocessing", True)])
def test_a_worker_that_joblib_would_replace_does_not_start_cuda_for_short_tasks(
    run, backend, starts
):
    code = f"""
import joblib
def task():
    for _ in range(12):
        multiply(800)
    return "libcuda" in open("/proc/self/maps").read()
print(any(joblib.Parallel(2, backend="{backend}")(joblib.delayed(task)() for _ in range(2))))
"""
    assert python(run, code, gpu="standin").stdout.strip() == str(starts)
