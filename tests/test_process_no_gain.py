"""Programs with nothing to gain stay on the CPU, say why, and never start CUDA."""

import pytest

import machine

NO_GAIN = {"small", "slower", "not_kept", "startup"}


@pytest.mark.parametrize("script", ["no_gain.m", "no_gain.R", "no_gain.py"])
def test_whole_script(run, script):
    result = run(machine.script(script), gpu="standin", log="warn", OPENBLAS_NUM_THREADS=1)
    assert result.warnings == []
    assert result.total("cpu_calls", "dgemm") >= 100_002
    assert set(result.reasons()) <= NO_GAIN
    assert result.standin == []


@pytest.mark.parametrize(
    "shape", [(3000, 1, 3000, 3), (1, 3000, 3000, 3), (2000, 2000, 16, 3), (1000, 1000, 1000, 1)]
)
def test_shape(run, shape):
    result = run(machine.multiply(*shape), gpu="standin")
    assert len(result.trace) == shape[-1]
    assert {call.reason for call in result.trace} <= NO_GAIN
    assert "libcu" not in result.stdout


@pytest.mark.parametrize(("n", "started"), [(59, False), (60, True)])
def test_min_size_holds_when_nothing_is_traced(run, n, started):
    result = run(machine.multiply(n, 60, 60), min_size=60, observe=False, gpu="standin")
    assert bool(result.standin) == started


BOUND_CALLER = """
import os, sys
import numpy as np
if sys.argv[1] == "bound":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
np.ones((900, 900)) @ np.ones((900, 900))
"""


def test_a_bound_caller_does_not_make_the_cpu_seem_slower(run):
    """OpenMP binds the program's first thread to one core, and the BLAS still has them all."""

    def cpu_estimate(caller):
        result = run([*machine.python(), "-c", BOUND_CALLER, caller], route="gpu")
        result.assert_offloaded("dgemm")
        return result.total("estimated_seconds_saved") + result.total("gpu_seconds")

    assert cpu_estimate("bound") == pytest.approx(cpu_estimate("free"), abs=1e-5)


# The complex product is forced onto the GPU, so that CUDA's start-up is not what decides.
BOTH_PRECISIONS = """
import numpy as np
for dtype, n in (np.complex64, 8), (np.float32, 1500), (np.float64, 1500):
    assert (np.ones((n, n), dtype) @ np.ones((n, n), dtype) == n).all()
"""


@pytest.mark.parametrize(("fp64", "double"), [(2, ("gpu", "faster")), (64, ("cpu", "slower"))])
def test_double_stays_on_the_cpu_where_the_gpu_is_slow_at_it(run, fp64, double):
    """This card has 0.8 TFLOP/s in single precision, so 12 GFLOP/s in double at 1/64."""
    result = run(
        [*machine.python(), "-c", BOTH_PRECISIONS],
        route_cgemm="gpu",
        STANDIN_DEVICES=f"sms=2,mhz=1500,fp64={fp64}",
        OPENBLAS_NUM_THREADS=1,
    )
    assert [(c.where, c.reason) for c in result.trace[1:]] == [("gpu", "faster"), double]


def test_many_right_sides_make_a_small_least_squares_problem_large(run):
    code = "import numpy as np; np.linalg.lstsq(np.eye(200, 20), np.ones((200, 4000)))"
    result = run([*machine.python(), "-c", code], gpu="none")
    assert result.calls("dgelsd")[-1].reason in ("startup", "slower")


def test_small_gains_among_much_other_work_do_not_start_cuda(run):
    code = """
import numpy as np
a = np.ones((250, 250))
for _ in range(250):
    a @ a
    np.linalg.eigvals(np.eye(130))
"""
    result = run([*machine.python(), "-c", code], gpu="standin", OPENBLAS_NUM_THREADS=1)
    assert (result.reasons("dgemm"), result.standin) == ({"startup": 250}, [])
