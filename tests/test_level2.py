"""gemv, symv, hemv, trmv and trsv: their results, and which of their calls liftblas looks at."""

import ctypes.util
import json
from itertools import product

import pytest
from level3 import once_is_enough
from test_own_names import OPENBLAS, build, build_library, same_output

import lapack
import machine

NAMES = ["gemv", "symv", "hemv", "trmv", "trsv"]
FORCED = {f"route_{name}": "gpu" for name in NAMES}
NARROW = ("libopenblas.so.0", 32, "{}_", "cblas_{}")
WIDE = ("libopenblas64.so.0", 64, "{}_", "cblas_{}")
# Neither library has these names, nor this width.
WIDE_ON_NARROW = ("libopenblas.so.0", 64, "{}_64_", "cblas_{}64_")
NARROW_ON_WIDE = ("libopenblas64.so.0", 32, "scipy_{}_", "scipy_cblas_{}")
DRIVER = machine.BUILD / "bench/driver"


def script(run, name, *arguments, **options):
    python = [machine.PIP_PYTHON] if machine.sanitizer_runtimes() else machine.python()
    return run([*python, machine.HOST_SCRIPTS / name, *arguments], **lapack.THREADS | options)


def calls(run, cases, letters="sdcz", interface=NARROW, **options):
    """Runs a set of level2_calls.py, whose results must all be right."""
    machine.system_file(interface[0])
    result = script(run, "level2_calls.py", *interface, cases, letters, **options)
    *faults, last = result.stdout.splitlines()
    lapack.fail_briefly(faults)
    assert len(result.trace) == int(last.split()[0]) > 0
    return result


def routes(result):
    return {(call.where, call.reason) for call in result.trace}


def assert_all_offloaded(result):
    assert (routes(result), result.warnings) == ({("gpu", "route")}, [])


@pytest.mark.parametrize("cases", ["flags", "single", "inside"])
def test_every_routine_flag_layout_and_increment(run, cases):
    result = calls(run, cases, **FORCED)
    assert_all_offloaded(result)
    assert len({call.routine for call in result.trace}) == 16


@once_is_enough
@pytest.mark.parametrize("interface", [WIDE, WIDE_ON_NARROW, NARROW_ON_WIDE])
def test_other_widths_and_spellings(run, interface):
    assert_all_offloaded(calls(run, "brief", interface=interface, **FORCED))


def test_long_vectors(run):
    assert_all_offloaded(
        calls(run, "long", "c" if machine.sanitizer_runtimes() else "sz", **FORCED)
    )


@once_is_enough
def test_results_repeat(run):
    first, second = (calls(run, "blocks", **FORCED) for _ in range(2))
    assert_all_offloaded(first)
    assert first.stdout == second.stdout


@pytest.mark.parametrize("interface", [NARROW, WIDE_ON_NARROW])
def test_nothing_to_multiply_is_forwarded(run, interface):
    assert routes(calls(run, "degenerate", "dc", interface, **FORCED)) == {("cpu", "empty")}


@pytest.mark.parametrize(
    ("interface", "cases"), [(WIDE_ON_NARROW, "flags"), (NARROW_ON_WIDE, "inside")]
)
def test_a_routine_that_the_library_lacks(run, interface, cases):
    assert routes(calls(run, cases, "sz", interface)) == {("cpu", "small")}


@pytest.mark.parametrize("interface", [NARROW, WIDE])
def test_the_stubs_forward_every_argument(run, interface):
    """Only calls that are not observed, from an object that stays loaded, take the short way."""
    machine.system_file(interface[0])
    libffi = ctypes.util.find_library("ffi") or machine.missing("libffi")
    command = ["level2_calls.py", *interface, "brief", "sdcz"]
    plain = script(run, *command, via="plain").stdout
    assert script(run, *command, observe=False, LD_PRELOAD=libffi).stdout == plain
    assert len(plain.splitlines()) == 1


UNWINDS = """
#include <execinfo.h>
#include <stdio.h>
void dgemv_();
void xerbla_() { void *frames[32]; backtrace_symbols_fd(frames, backtrace(frames, 32), 1); }
int main() {
    int one = 1;
    double x = 0;
    for (int i = 0; i < 2; i++)
        dgemv_("?", &one, &one, &x, &x, &one, &x, &one, &x, &x, &one);
}
"""


def test_xerbla_can_unwind_through_a_stub(run):
    """The first call binds the name, and the second takes the short way."""
    program = build(run.cwd / "main", UNWINDS, "-std=gnu11", "-rdynamic", *OPENBLAS)
    frames = run([program], observe=False).stdout
    assert (frames.count("(main+"), frames.count("libliftblas.so(dgemv_+")) == (2, 1)


def test_invalid_arguments_of_a_routine_that_the_library_lacks(run):
    source = """
#include <dlfcn.h>
#include <stdio.h>
void xerbla_(char *name, int *number) { printf("%.5s %d\\n", name, *number); }
int main() {
    void (*gemv)() = dlsym(RTLD_DEFAULT, "dgemv_64_");
    long two = 2, zero = 0, minus = -1;
    double x[4];
    gemv("?", &two, &two, x, x, &two, x, &two, x, x, &two);
    gemv("N", &two, &minus, x, x, &two, x, &two, x, x, &two);
    gemv("N", &two, &two, x, x, &zero, x, &zero, x, x, &two);
    gemv("N", &two, &two, x, x, &two, x, &zero, x, x, &zero);
    gemv("N", &two, &two, x, x, &two, x, &two, x, x, &zero);
}
"""
    program = build(run.cwd / "main", source, "-std=gnu11", "-D_GNU_SOURCE", *OPENBLAS)
    assert run([program], **FORCED).stdout.splitlines() == [f"DGEMV {n}" for n in (1, 3, 6, 8, 11)]


def test_strides_past_32_bits(run):
    source = """
#include <stdio.h>
#include <sys/mman.h>
void cblas_sgemv(long, long, long, long, float, float *, long, float *, long, float, float *, long);
int main() {
    long far = (1L << 31) + 5;
    float *a = mmap(0, 4 * (far + 4), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (int i = 0; i < 4; i++)
        a[i] = 1 + i, a[far + i] = 5 + i;
    cblas_sgemv(102, 111, 2, 2, 1, a, far, a + 2, -far, 1, a + 3, far);
    printf("%g %g\\n", a[3], a[far + 3]);
}
"""
    machine.system_file("libopenblas64.so.0")
    result = run([build(run.cwd / "main", source, "-l:libopenblas64.so.0")], **FORCED)
    assert result.stdout == f"{1 * 7 + 5 * 3 + 4} {2 * 7 + 6 * 3 + 8}\n"
    assert_all_offloaded(result)


@pytest.mark.parametrize(
    ("case", "mode"),
    [
        *product(["short", "strided"], ["once", "sticky"]),
        ("long", "once"),
        ("long and read", "sticky"),
    ],
)
def test_a_failure_of_any_call_is_survived(run, case, mode):
    step = 7 if machine.sanitizer_runtimes() else 1
    options = {"threads": 1, "STANDIN_FAIL_MODE": mode, **FORCED}
    result = script(run, "level2_sweep.py", step, case, **options)
    *faults, last = result.stdout.splitlines()
    lapack.fail_briefly(faults)
    assert int(last) > 20
    assert {("gpu", "route"), ("cpu", "failed")} <= routes(result)


def test_verify_accepts_right_results(run):
    assert_all_offloaded(calls(run, "inside", "sz", verify="on", **FORCED))


@pytest.mark.parametrize("wrong", ["element", "nan"])
def test_verify_mends_wrong_results(run, wrong):
    options = {"STANDIN_WRONG_IN": "blas", "STANDIN_WRONG": wrong, **FORCED}
    assert routes(calls(run, "brief", "sz", verify="on", **options)) == {("cpu", "mismatch")}


def route_of(run, case, **options):
    result = run([DRIVER, f"{case},reps=1"], **lapack.THREADS | options)
    assert json.loads(result.stdout)["ok"]
    (route,) = routes(result)
    return route


@pytest.mark.parametrize(
    ("options", "route"),
    [
        ({}, ("cpu", "not_kept")),
        ({"warm": "on", "OPENBLAS_NUM_THREADS": 1}, ("cpu", "not_kept")),
        ({"route": "gpu"}, ("cpu", "not_kept")),
        ({"min_size": 10}, ("cpu", "not_kept")),
        ({"route": "cpu"}, ("cpu", "route")),
        ({"route": "cpu", "route_dgemv": "gpu"}, ("gpu", "route")),
        ({"min_size_gemv": 800}, ("gpu", "min_size")),
        ({"min_size_gemv": 801}, ("cpu", "min_size")),
    ],
)
def test_only_a_key_that_names_the_routine_forces_it(run, options, route):
    assert route_of(run, "dgemv:m=1600,n=400", **options) == route


def test_the_launcher_passes_a_general_route_on_as_general(run):
    assert route_of(run, "dtrsv:n=3000", via="launcher", route="gpu") == (
        "cpu",
        "not_kept",
    )


def test_the_reference_blas_keeps_its_calls(run):
    reference = machine.system_file("blas/libblas.so.3")
    assert route_of(run, "zhemv:n=1000", cpu_blas=reference, warm="on") == ("cpu", "not_kept")


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("dgemv:m=1024,n=512", "not_kept"),
        ("dgemv:m=1023,n=512", "small"),
        ("zgemv:m=2,n=131071", "small"),
        ("sgemv:m=1048575,n=1", "small"),
        ("sgemv:m=1048576,n=1", "slower"),
    ],
)
def test_a_matrix_under_4_mib_is_small(run, case, reason):
    assert route_of(run, case) == ("cpu", reason)


@pytest.mark.parametrize(("rows", "is_dispatched"), [(1023, False), (1024, True)])
def test_the_stub_and_the_policy_agree_on_what_is_small(run, rows, is_dispatched):
    """Without a trace, only the use of the card shows where a call went. The first call binds the
    name, so the stub decides only on the later ones."""
    cases = ["dgemv:n=2,reps=1", f"dgemv:m={rows},n=4,reps=1"]
    result = run([DRIVER, *cases], observe=False, gpu="standin", min_size_gemv=64)
    assert bool(result.standin) == is_dispatched


CALLS_LAPACK = """
void dgehrd_(), cblas_dgemv();
int main() {
    static double a[40 * 40], tau[40], work[4000];
    int n = 40, one = 1, length = 4000, info;
    for (int i = 0; i < n * n; i++)
        a[i] = i * i % 101;
    dgehrd_(&n, &one, &n, a, &n, tau, work, &length, &info);
    cblas_dgemv(101, 111, 3, 2, 1.0, a, n, tau, 1, 0.0, work, 1);
    return info;
}
"""


@pytest.mark.parametrize("route", ["auto", "gpu"])
@pytest.mark.parametrize("libraries", ["openblas", "reference"])
def test_the_cpu_librarys_own_calls_are_not_seen(run, libraries, route):
    """Its LAPACK calls dgemv_, and netlib's cblas_dgemv does too."""
    links, folders = OPENBLAS, None
    if libraries == "reference":
        links = [machine.system_file(f"{name}/lib{name}.so.3") for name in ("lapack", "blas")]
        folders = ":".join(str(link.parent) for link in links)
    program = build(run.cwd / "main", CALLS_LAPACK, "-std=gnu11", *links)
    result = run([program], route_gemv=route, LD_LIBRARY_PATH=folders)
    assert [call.sizes for call in result.calls("dgemv")] == [{"m": 3, "n": 2}]
    assert result.total("gpu_calls", "dgemv") + result.total("cpu_calls", "dgemv") == 1


def test_a_programs_own_gemv_and_trmv_do_not_vouch_for_each_other(run):
    names = ["sgemv_", "strmv_", "sswap_"]
    own = "".join(f"double {name}(double x) {{ return 2 * x; }}\n" for name in names)
    source = """
#include <stdio.h>
double sgemv_(double), strmv_(double);
int main() { printf("%g\\n", sgemv_(1) + strmv_(2)); }
"""
    program = build(run.cwd / "main", source, build_library(run.cwd / "own.so", own), *OPENBLAS)
    assert same_output(run, [program], **FORCED) == "6\n"
