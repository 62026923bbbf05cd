"""A routine that liftblas exports and the CPU library lacks is served by the routines that it has.

The programs named *_fortran_only link a BLAS with neither CBLAS nor gemmt.
"""

import re

import pytest
from level3 import assert_all_offloaded, launch
from test_binding import SIZES, call, load

import machine

SPELLINGS = ["dgemmt_", "dgemmtr", "dgemmt_64_", "scipy_dgemmtr_", "scipy_dgemmt_64_"]


@pytest.mark.parametrize("program", ["probe", "probe64"])
@pytest.mark.parametrize("name", [None, *SPELLINGS])
def test_a_program_that_probes_for_gemmt(run, program, name):
    command = [machine.CLIENTS / program, *([name] if name else [])]
    assert run(command, via="plain").stdout == run(command, observe=False).stdout == "right\n"
    result = run(command, route="gpu")
    assert_all_offloaded(result)
    assert [c.sizes for c in result.trace if "gemmt" in c.routine] == [{"n": 70, "k": 9}]


def test_gemmt_through_the_complete_library(run):
    full = machine.BUILD / "libliftblas_full.so"
    if not full.exists():
        pytest.skip("a sanitizer build has no complete library")
    code = f"""
import ctypes as c
n, one, a, out = c.c_int(2), c.c_double(1), (c.c_double * 4)(1, 2, 3, 4), (c.c_double * 4)()
n, one = c.byref(n), c.byref(one)
c.CDLL({str(full)!r}).dgemmtr_(b"L", b"N", b"N", n, n, one, a, n, a, n, one, out, n)
print(*out)
"""
    assert run([*machine.python(), "-c", code], via="plain").stdout == "7.0 10.0 0.0 22.0\n"


@pytest.mark.parametrize(
    ("test", "cases", "size"),
    [("apart", 0, 40), ("aliased", 4, 100), ("fenced", 4, 150), ("degenerate", 20, 40)],
)
def test_every_routine_flag_and_layout(run, test, cases, size):
    result = launch(run, "level3_fortran_only", test, "sdcz", cases, size, 1, route="cpu")
    assert result.warnings == []
    assert {"dgemmt", "zgemmtr", "cher2k"} <= {c.routine for c in result.trace}


def test_invalid_arguments_get_the_numbers_that_blas_gives(run):
    reports = launch(run, "level3_invalid_fortran_only", "with gemmt").stdout
    numbers = {}
    for name, number in re.findall(r"xerbla (\w+) +(\d+)", reports):
        numbers.setdefault(name, []).append(int(number))
    assert len(numbers) == 34  # the name is cut after six letters
    assert numbers.pop("DGEMMT") == [1, 2, 3, 4, 5, 8, 10, 13, 0] * 8
    # Of the four interfaces, the two of Fortran are OpenBLAS's own.
    for name, seen in numbers.items():
        assert seen[: len(seen) // 2] == seen[len(seen) // 2 :], name


@pytest.mark.parametrize("problem", ["zgemmt LLCNN 0 40 9 1", "dgemmtr LUNTN 0 40 9 0"])
def test_the_cpu_finishes_gemmt_after_any_failure(run, problem):
    options = {"route": "gpu", "tile": 24, "STANDIN_FAIL_MODE": "sticky", "OPENBLAS_NUM_THREADS": 1}
    result = launch(run, "level3_sweep_fortran_only", 3, *problem.split(), **options)
    assert "failed" in {c.reason for c in result.calls(where="cpu")}


@pytest.mark.parametrize(
    ("blas", "name", "bits"),
    [
        ("openblas", "dgemm", 32),
        ("openblas", "dgemm_64_", 64),
        ("openblas", "scipy_cblas_dgemm64_", 64),
        ("openblas", "DGEMM", 32),
        ("openblas", "cblas_dgemm_64", 64),
        ("openblas64", "dgemm", 64),
        ("openblas64", "DGEMM", 64),
        ("openblas64", "scipy_dgemm_", 32),
        ("openblas64", "scipy_cblas_dgemm", 32),
    ],
)
@pytest.mark.parametrize("route", ["cpu", "gpu"])
def test_another_spelling_or_width_loads_no_second_blas(run, blas, name, bits, route):
    module = f"uses_{blas}"
    result = run(load(f"local {module}; {call(module, name, bits)}"), route=route, LD_DEBUG="files")
    assert [(c.sizes, c.where) for c in result.trace] == [(SIZES, route)]
    assert set(re.findall(r"file=lib((?:open)?blas\w*)\S* \[0\];  generating", result.stderr)) == {
        blas
    }


def test_sizes_past_the_librarys_width_go_to_a_wide_one(run):
    machine.system_file("libopenblas64.so.0")
    code = """
import ctypes as c
c.CDLL("libopenblas.so.0", c.RTLD_GLOBAL)
one, far, x, out = c.c_int64(1), c.c_int64(2**32), c.c_double(3), c.c_double(0)
one, far, x = c.byref(one), c.byref(far), c.byref(x)
c.CDLL(None).dgemm_64_(b"N", b"N", one, one, one, x, x, far, x, one, x, c.byref(out), one)
print(out.value)
"""
    assert run([*machine.python(), "-c", code], route="cpu").stdout == "27.0\n"


@pytest.mark.parametrize(
    ("blas", "name", "bits"),
    [
        ("openblas", "scipy_dgetrf_", 32),
        ("openblas64", "dgetrf", 64),
        ("openblas", "dgetrf_64_", 64),
        ("openblas", "DGETRF", 32),
    ],
)
def test_lapack_in_another_spelling(run, blas, name, bits):
    code = f"""
import ctypes as c
c.CDLL("lib{blas}.so.0", c.RTLD_GLOBAL)
n, info, pivots = c.byref(c.c_int{bits}(2)), (c.c_int{bits} * 1)(-1), (c.c_int{bits} * 2)(-1, -1)
a = (c.c_double * 4)(1, 2, 3, 4)
c.CDLL(None).{name}(n, n, a, n, pivots, info)
print(*a, *pivots, *info)
"""
    result = run([*machine.python(), "-c", code], route="cpu")
    assert result.stdout == "2.0 0.5 4.0 1.0 2 2 0\n"


def test_another_plugins_blas_does_not_decide_the_width(run):
    """Only blas_a32 has the bare name, which the second module means with 64-bit integers."""
    steps = f"local uses_a32; local uses_openblas64; {call('uses_openblas64', 'dgemm', 64)}"
    assert run(load(steps), route="cpu").stdout == ""
