"""Matrices that stay on the card between calls, and never give a stale answer."""

import errno
from pathlib import Path

import pytest

import machine
from harness import parse_log

HOSTS = Path(__file__).parent / "hosts"
PRELUDE = "import time, numpy as np\nfrom kept_matrix import *\n"
MATRIX_BYTES = 2100 * 2050 * 8


def python(run, *arguments, wrapper=(), **options):
    """With one thread the CPU is slow enough to lose on matrices of a test's size."""
    log = run.home / "log"
    log.write_text("")
    options = {"warm": "on", "log_file": log, "OPENBLAS_NUM_THREADS": 1, **options}
    result = run(
        [*wrapper, *machine.python(module="scipy"), *arguments], PYTHONPATH=HOSTS, **options
    )
    result.trace, result.warnings, _ = parse_log(log.read_text())
    return result


def script(run, code, **options):
    return python(run, "-c", PRELUDE + code, **options)


@pytest.fixture(autouse=True)
def needs_tracking(run):
    said = run([machine.LAUNCHER, "doctor"], via="plain", gpu="none", check=False).stdout
    if "matrices cannot be kept" in said:
        pytest.skip("this kernel or container does not track writes")


@pytest.mark.parametrize(
    "way",
    [
        "store",
        "thread",
        "system_call",
        "proc_mem",
        "after_fork",
        "forwarded_call",
        "download",
        "discard",
        "remap_a_page",
        "map_anew",
        "overlapping_view",
        "closed_descriptors",
        "allocate_again",
        "reallocate",
        "shared_with_a_child",
        "file_behind",
        "pinned_earlier",
        "pinned_later",
    ],
)
def test_a_change_of_one_element_is_seen(run, way):
    assert python(run, HOSTS / "kept_writes.py", way, route_dsymm="gpu").warnings == []


@pytest.mark.parametrize("seed", [1, 2])
def test_products_on_views_between_changes_of_every_kind(run, seed):
    result = python(run, HOSTS / "kept_property.py", seed, 150, route_dsymm="gpu")
    assert result.warnings == [] and int(result.stdout) > 15


def test_every_kind_of_routine_uses_a_kept_matrix(run):
    forced = {f"route_{name}": "gpu" for name in ("pocon", "ormqr", "unmqr")}
    result = python(run, HOSTS / "kept_routines.py", verify="on", threads=1, **forced)
    assert result.warnings == []


def test_views_use_the_one_copy_and_the_report_says_what_it_spared(run):
    code = """
a = filled(map_pages())
assert keep(a)
for view in a.T, a[300:1900, 100:2000], a[:1500], a[:, :1500].T:
    assert product_was_kept(view)
"""
    result = script(run, code, report="on")
    assert result.total("bytes_up") < 1.05 * MATRIX_BYTES
    assert result.total("kept_calls") == 6
    assert 5 * MATRIX_BYTES < result.total("bytes_spared") < 6 * MATRIX_BYTES
    assert "6 calls found their matrices kept on the GPU" in result.stderr
    assert result.trace[0].reason == "not_kept" and result.trace[-1].extra == "kept=24MiB"


@pytest.mark.parametrize("change", ["a += 1", "a[1001] += 1", "a[:, 1001] += 1"])
@pytest.mark.parametrize("calm", [0, 9])
def test_a_matrix_that_keeps_changing_never_starts_cuda(run, change, calm):
    code = f"a = filled(map_pages())\nfor i in range(150):\n if i >= {calm}: {change}\n a @ a[0]"
    result = script(run, code, warm="off", gpu="standin")
    assert (result.reasons()["not_kept"] >= 150 - calm, result.standin) == (True, [])


def test_a_loop_starts_cuda_and_takes_the_same_routes_each_time(run):
    code = "a = filled(map_pages())\nfor _ in range(250):\n a @ np.ones(COLS)"
    routes = [[call.reason for call in script(run, code, warm="off").trace] for _ in range(2)]
    assert routes[0] == routes[1]
    assert list(dict.fromkeys(routes[0])) == ["not_kept", "startup", "faster"]


@pytest.mark.parametrize("cause", ["setting", "seccomp", "cap"])
def test_nothing_is_kept(run, cause):
    options = {
        "setting": {"keep": "off"},
        "seccomp": {"wrapper": [machine.CLIENTS / "without_userfaultfd", errno.EPERM]},
        "cap": {"gpu_memory": "30M"},
    }[cause]
    code = "a = filled(map_pages())\nassert not keep(a, 100) and not product_was_kept(a)"
    result = script(run, code, **options)
    assert (result.warnings, result.total("gpu_calls")) == ([], 0)


def test_a_product_that_is_too_large_to_keep_goes_on_in_blocks(run):
    code = "a = filled(map_pages())\nfor _ in range(12):\n a @ np.ones((COLS, 8))"
    result = script(run, code, gpu_memory="30M", route="gpu")
    assert (result.total("gpu_calls"), result.total("kept_calls")) == (12, 0)


@pytest.mark.parametrize("memory", [{"gpu_memory": "50M"}, {"STANDIN_DEVICES": "memory=56M"}])
@pytest.mark.parametrize("need", ["np.linalg.det(np.eye(1700))", "np.eye(1200, dtype='f') @ b"])
def test_a_kept_matrix_yields_to_a_call_that_needs_the_memory(run, memory, need):
    code = f"""
a, b = filled(map_pages()), np.ones((1200, 2400), "f")
assert keep(a)
for _ in range(30):
    assert product_was_kept(a)
{need}
assert not product_was_kept(a) and product_was_kept(a)
"""
    forced = {"route_getrf": "gpu", "route_sgemm": "gpu", "tensor_cores": "off"}
    result = script(run, code, gpu="standin", **forced, **memory)
    assert result.total("gpu_calls", "dgetrf") + result.total("gpu_calls", "sgemm") == 1
    assert (
        result.standin[0]["devices"][0]["peak_bytes"]
        <= (50 if "gpu_memory" in memory else 56) << 20
    )


def test_a_matrix_takes_the_room_of_one_that_is_no_longer_used(run):
    code = "assert keep(filled(map_pages())) and keep(filled(map_pages()), 30)"
    assert script(run, code, gpu_memory="50M").warnings == []


def test_two_matrices_that_do_not_both_fit_are_seldom_sent(run):
    code = (
        "a, b = filled(map_pages()), filled(map_pages())\nfor _ in range(200):\n a @ a[0], b @ a[0]"
    )
    result = script(run, code, gpu_memory="50M")
    assert result.total("bytes_up") < 10 * MATRIX_BYTES and result.total("kept_calls") > 150


@pytest.mark.parametrize(
    ("view", "products", "neighbour"), [("a[: ROWS - turn]", 7, None), ("a", 20, "computes")]
)
def test_watching_stops_where_it_does_not_pay(run, view, products, neighbour):
    """A write to a watched page is a fault."""
    code = f"""
import resource
a, rewrites = filled(map_pages()), 0
for turn in range(40):
    for _ in range({products}):
        {view} @ np.ones(COLS)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    a += 1
    rewrites += resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before > BYTES // PAGE // 2
print(rewrites)
"""
    (run.cwd / "neighbour").touch()
    assert 0 < int(script(run, code, gpu="standin", STANDIN_NEIGHBOUR=neighbour).stdout) <= 6


def test_new_content_is_kept_where_the_old_kept_changing(run):
    code = """
a = filled(map_pages())
for _ in range(300):
    a[1001] += 1
    a @ np.ones(COLS)
a += 1
assert keep(a, 30)
"""
    assert script(run, code).warnings == []


def test_a_stale_copy_that_fails_a_call_is_dropped(run):
    code = """
from scipy.linalg.lapack import dtrtrs
a = filled(map_pages()).T[:, :COLS]
a *= 1e-6
for value in np.nan, 0:
    a[1001, 1000] = value
    for _ in range(20):
        dtrtrs(a, np.ones(COLS), lower=1, unitdiag=1)
"""
    calls = script(run, code).calls("dtrtrs")
    assert calls[19].reason == "range" and "range" not in [call.reason for call in calls[21:]]


def test_memory_beside_a_view_may_have_become_unreadable(run):
    code = """
a = filled(map_pages())
assert keep(a)
time.sleep(3.6)
assert not libc.mprotect(ctypes.c_void_p(a.ctypes.data - 64), PAGE, 0)
assert not product_was_kept(a[100:])
"""
    assert script(run, code).warnings == []


def test_a_reset_of_the_card_takes_the_copy_along(run):
    code = """
a = filled(map_pages())
assert keep(a) and not ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxReset_v2(0)
assert not product_was_kept(a) and product_was_kept(a)
"""
    assert script(run, code).warnings == []


def test_an_idle_process_gives_the_copy_back_and_its_routes_stay(run):
    code = """
cuda, free = ctypes.CDLL("libcuda.so.1"), [ctypes.c_size_t() for _ in range(3)]
a, context = filled(map_pages()), ctypes.c_void_p()
assert keep(a)
assert not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) + cuda.cuCtxSetCurrent(context)
cuda.cuMemGetInfo_v2(ctypes.byref(free[0]), ctypes.byref(free[2]))
time.sleep(3.6)
cuda.cuMemGetInfo_v2(ctypes.byref(free[1]), ctypes.byref(free[2]))
assert free[1].value - free[0].value >= BYTES
assert not product_was_kept(a[100:]) and product_was_kept(a)
"""
    result = script(run, code, gpu="standin")
    assert [call.reason for call in result.trace[-2:]] == ["faster"] * 2


def test_a_forwarded_factorization_keeps_nothing(run):
    code = "import scipy.linalg; scipy.linalg.hessenberg(CONTENT[:1100, :1100])"
    result = script(run, code)
    assert result.calls("dgemv") == [] and result.total("kept_calls") == 0


def iterate(run, count, rounds, **options):
    command = [machine.CLIENTS / "iterate", count, rounds]
    return run(command, route_gemv="gpu", OPENBLAS_NUM_THREADS=1, **options)


def test_threads_share_a_kept_matrix(run):
    result = iterate(run, 6, 30, **({} if machine.REAL_GPU else {"STANDIN_DEVICES": 2}))
    assert all(stats["contexts"] == 1 for stats in result.standin)
    assert result.warnings == [] and result.total("kept_calls") > 100


@pytest.mark.parametrize("mode", ["once", "sticky"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_failure_around_a_kept_matrix_is_survived(run, count, mode):
    unharmed = iterate(run, count, 8, gpu="standin")
    calls = unharmed.standin[0]["calls"]
    assert unharmed.total("kept_calls") > 0
    for call in range(
        calls // 5, calls * 3 // 5, calls // (20 if machine.sanitizer_runtimes() else 100)
    ):
        result = iterate(run, count, 8, STANDIN_FAIL=call, STANDIN_FAIL_MODE=mode)
        assert len(result.warnings) <= 2
