"""Level 3 in real programs. Each script in hosts/ checks its own results without a BLAS."""

import pytest

import machine

PRODUCTS = [letter + name for letter in "sdcz" for name in ("gemm", "syrk")]
ALL_ROUTINES = [
    *(t + name for t in "sdcz" for name in ("gemm", "symm", "syrk", "syr2k", "trmm", "trsm")),
    *(t + name for t in "cz" for name in ("hemm", "herk", "her2k")),
]

# name: (the host's command, its script, the routines that it must reach)
HOSTS = {
    "octave": (machine.octave, "level3.m", [*PRODUCTS, "cherk", "zherk"]),
    "r": (machine.rscript, "level3.R", ["dgemm", "zgemm", "dsyrk", "dtrsm"]),
    "numpy-debian": (lambda: machine.python("debian"), "level3_numpy.py", PRODUCTS),
    "numpy-1": (lambda: machine.python("pip1"), "level3_numpy.py", PRODUCTS),
    "numpy-2": (machine.python, "level3_numpy.py", PRODUCTS),
    "scipy-debian": (lambda: machine.python("debian", "scipy"), "level3_scipy.py", ALL_ROUTINES),
    "scipy": (lambda: machine.python("pip", "scipy"), "level3_scipy.py", ALL_ROUTINES),
    "sklearn": (lambda: machine.python("pip", "sklearn"), "level3_sklearn.py", ["sgemm", "dgemm"]),
}


def run_host(run, name, **options):
    command, script, routines = HOSTS[name]
    result = run([*command(), machine.HOST_SCRIPTS / script], **options)
    assert result.stdout.endswith("right\n")
    return result, routines


@pytest.mark.parametrize("name", HOSTS)
def test_offloaded(run, name):
    result, routines = run_host(run, name, via="launcher", route="gpu", tile=32)
    result.assert_offloaded(*routines)
    assert [call for call in result.calls(where="cpu") if call.routine in routines] == []


@pytest.mark.parametrize("name", HOSTS)
def test_forwarded(run, name):
    result, routines = run_host(run, name, gpu="standin")
    assert result.warnings == []
    assert {call.routine for call in result.trace} >= set(routines)
    assert result.calls(where="gpu") == []
    assert result.standin == []


@pytest.mark.parametrize("name", ["octave", "r", "numpy-2"])
def test_right_without_a_gpu(run, name):
    result, routines = run_host(run, name, gpu="none", route="gpu")
    assert len(result.warnings) <= 1
    for routine in routines:
        assert set(result.reasons(routine)) == {"no_gpu"}


def test_numpy_and_scipy_each_keep_their_own_blas(run):
    """Their names and widths differ, so a wrong library fails the script or shows in its list."""
    plain, _ = run_host(run, "scipy", via="plain")
    forwarded, _ = run_host(run, "scipy", route="cpu")
    assert "numpy.libs" in plain.stdout
    assert "scipy.libs" in plain.stdout
    assert forwarded.stdout == plain.stdout
    assert forwarded.total("cpu_calls", "dgemm") == 2


SCALED_SOLVES = """
import numpy as np
from scipy.linalg import get_blas_funcs
for dtype in np.float32, np.float64, np.complex64, np.complex128:
    limits, ones = np.finfo(dtype), np.ones((40, 40), dtype)
    trsm, eye = get_blas_funcs("trsm", [ones]), np.eye(40, dtype=dtype)
    for side in 0, 1:
        huge, tiny = 2.0 ** (limits.maxexp - 2), float(limits.smallest_subnormal)
        assert (trsm(2.0**-40, eye / 2**20, ones * huge, side=side) == huge / 2**20).all()
        assert (trsm(2.0**60, eye * 4, ones * tiny, side=side) == tiny * 2.0**58).all()
"""


@pytest.mark.parametrize("tile", [None, 16])
def test_trsm_applies_alpha_before_it_can_leave_the_range(run, tile):
    result = run([*machine.python("pip", "scipy"), "-c", SCALED_SOLVES], route="gpu", tile=tile)
    result.assert_offloaded("strsm", "dtrsm", "ctrsm", "ztrsm")
    assert result.calls(where="cpu") == []
