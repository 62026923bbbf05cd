"""Long strided copies go to the copy threads where that is allowed, and give the CPU's result."""

import os

import pytest
from test_own_names import build, build_library

import machine

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")

GPU = {"route_dgemm": "gpu", "threads": 4, "OPENBLAS_NUM_THREADS": 2}
FORCED = GPU | {"route_copy": "gpu"}


def threads_used(run, scene, expected, **options):
    result = run([machine.CLIENTS / "copies", scene, expected], **options)
    assert {call.routine for call in result.trace} <= {"dgemm"}
    assert result.warnings == []
    return int(result.stdout)


@pytest.mark.parametrize("options", [GPU, FORCED], ids=["auto", "forced"])
def test_slow_copies_are_shared(run, options):
    if options is GPU and machine.sanitizer_runtimes():
        pytest.skip("a sanitizer distorts the timings that decide this")
    assert threads_used(run, "alone", 2, **options) >= 2


@pytest.mark.parametrize(
    ("scene", "options"),
    [
        ("unused", {}),
        ("child", {}),
        ("crowd", {}),
        ("alone", {"OPENBLAS_NUM_THREADS": 1}),
        ("alone", {"threads": 1}),
        ("alone", {"route_copy": "cpu"}),
        ("alone", {"min_size_dcopy": 200000}),
        ("alone", {"gpu": "none"}),
    ],
    ids=str,
)
def test_only_the_caller_copies(run, scene, options):
    assert threads_used(run, scene, 1, **FORCED | options) == 1


@pytest.mark.parametrize("scene", ["jump", "cancel"])
def test_sharing_goes_on_after_a_disturbance(run, scene):
    if scene == "jump" and "tsan" in "".join(machine.sanitizer_runtimes()):
        pytest.skip("a jump out of a handler can leave one of ThreadSanitizer's own locks held")
    assert threads_used(run, scene, 2, **FORCED) >= 2


def test_exit_while_threads_are_copying(run):
    run([machine.CLIENTS / "copies", "exit", 2], **FORCED).assert_offloaded("dgemm")


@pytest.mark.parametrize("flavour", ["pip", "pip1"])
def test_any_increments_give_the_cpus_bits(run, flavour):
    command = [*machine.python(flavour), machine.HOST_SCRIPTS / "copy_calls.py"]
    expected = run(command, via="plain", OPENBLAS_NUM_THREADS=2).stdout
    result = run(command, route="cpu", **FORCED)
    result.assert_offloaded("dgemm")
    assert result.stdout == expected


def test_a_spelling_that_the_library_lacks(run):
    main = """
        #include <stdio.h>
        __attribute__((weak)) void cblas_dcopy(int, double *, int, double *, int);
        int main() {
            double x[] = {1, 2, 3, 4, 5}, y[3];
            cblas_dcopy(3, x, -2, y, 1);
            printf("%g %g %g", y[0], y[1], y[2]);
        }
    """
    names = ["dcopy_", "dgemv_", "dtrmv_", "dswap_"]
    blas = build_library(run.cwd / "blas.so", "".join(f"void {name}() {{}}\n" for name in names))
    assert (
        run([build(run.cwd / "main", main, "-fPIC", "-Wl,--no-as-needed", blas)]).stdout == "5 3 1"
    )
