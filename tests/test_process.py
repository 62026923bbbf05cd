"""liftblas inside a process that forks, threads, exits, takes signals or uses CUDA itself."""

import os
import re
from collections import defaultdict

import pytest

import machine
from harness import parse_log

OWN_STATUS = 7

forks_beside_a_busy_thread = pytest.mark.skipif(
    bool(machine.sanitizer_runtimes()), reason="a sanitizer's own locks do not survive such a fork"
)


def scenario(run, name, **options):
    """Runs clients/process. OpenBLAS's own threads do not survive a fork in mid-call."""
    options = {"route": "gpu", "tile": 64, "OPENBLAS_NUM_THREADS": 1, "timeout": 60} | options
    result = run([machine.CLIENTS / "process", name], **options)
    assert result.warnings == []
    return result


def routes(result):
    """The routes of the process whose pid was printed, and a list of those of each child."""
    by_pid = defaultdict(list)
    for call in result.calls("dgemm"):
        by_pid[call.pid].append("gpu" if call.where == "gpu" else call.reason)
    return by_pid.pop(int(result.stdout)), list(by_pid.values())


def footprint(result):
    return re.findall(r"^(?:Threads|Files):.*", result.stdout, re.MULTILINE)


@pytest.mark.parametrize("via", ["preload", "launcher"])
@pytest.mark.parametrize(
    ("command", "output"), [(["/bin/true"], ""), (["sh", "-c", "echo a | cat | tr a b"], "b\n")]
)
def test_invisible_in_a_program_without_blas(run, via, command, output):
    result = run(command, via=via, observe=False, gpu="standin")
    assert (result.stdout, result.stderr, result.warnings, result.trace) == (output, "", [], [])
    assert [*run.cwd.iterdir(), *run.home.iterdir(), *result.standin] == []


def test_small_calls_add_no_output_file_thread_or_cuda(run):
    command = machine.multiply(32, 32, 32, count=1000)
    result = run(command, observe=False, gpu="standin")
    assert (result.stderr, result.warnings, result.trace) == ("", [], [])
    assert len(footprint(result)) == 2
    assert footprint(result) == footprint(run(command, via="plain"))
    assert "libcu" not in result.stdout
    assert [*run.cwd.iterdir(), *run.home.iterdir()] == []


def test_a_child_forked_after_a_large_call_uses_the_cpu(run):
    result = scenario(run, "fork_after")
    assert routes(result) == (["gpu", "gpu"], [["forked"]])
    assert result.reasons() == {"forked": 1}


def test_a_child_forked_before_any_large_call_may_use_the_gpu(run):
    result = scenario(run, "fork_before", route=None, min_size=100)
    assert routes(result) == (["min_size", "gpu"], [["gpu"]])


@forks_beside_a_busy_thread
def test_fork_while_another_thread_is_inside_a_call(run):
    parent, children = routes(scenario(run, "fork_during"))
    assert set(parent) == {"gpu"}
    assert children == [["forked"]] * 8


@forks_beside_a_busy_thread
def test_fork_while_another_thread_makes_its_first_call(run):
    for _ in range(10):
        parent, children = routes(scenario(run, "fork_during_start", gpu="standin", timeout=20))
        assert parent == ["gpu"]
        assert len(children) == 8
        assert all(child in (["gpu"], ["forked"]) for child in children)


@pytest.mark.parametrize("script", ["fork.R", "fork.py"])
def test_forked_workers_of_a_host(run, script):
    result = run(machine.script(script), route="gpu")
    parent, children = routes(result)
    assert parent == ["gpu", "gpu"]
    assert [route for child in children for route in child] == ["forked"] * 4
    assert result.warnings == []


def test_sixteen_threads_make_their_first_call_together(run):
    assert routes(scenario(run, "threads")) == (["gpu"] * 32, [])


def test_sixteen_threads_share_one_start_and_the_memory_cap(run):
    options = {"gpu": "standin", "gpu_memory": "8M", "tile": None}
    (alone,) = scenario(run, "thread_state", **options).standin
    result = scenario(run, "threads", **options)
    (together,) = result.standin
    assert result.total("gpu_calls") == 32
    assert together["contexts"] == 1
    assert together["devices"][0]["peak_bytes"] <= 8 << 20
    assert together["pinned_bytes"] == alone["pinned_bytes"] <= 256 << 20


def test_a_cancelled_thread_leaves_the_gpu_usable(run):
    parent, _ = routes(scenario(run, "cancel"))
    assert set(parent) == {"gpu"}


@pytest.mark.parametrize(
    ("name", "before", "after"), [("first_call_at_exit", 0, 1), ("call_at_exit", 1, 2)]
)
def test_a_call_from_an_exit_handler(run, name, before, after):
    result = scenario(run, name, check=False)
    assert (result.returncode, result.stderr) == (OWN_STATUS, "")
    parent, _ = routes(result)
    assert len(parent) == before + after
    assert parent[:before] == ["gpu"] * before
    assert set(parent) <= {"gpu", "exiting"}


def test_exit_while_another_thread_is_inside_a_call(run):
    """The CPU library is a mock: OpenBLAS unmaps its buffers at exit, under a running call."""
    mock = machine.CLIENTS / "libblas_a32.so"
    for _ in range(3):
        result = scenario(run, "exit_during", cpu_blas=mock, check=False)
        assert (result.returncode, result.stderr) == (OWN_STATUS, "")
        assert result.calls("dgemm", "gpu")


def test_errno_floating_point_mode_and_signal_mask_are_kept(run):
    assert routes(scenario(run, "thread_state")) == (["gpu", "gpu"], [])


def test_errno_is_kept_by_a_search_that_finds_no_gpu(run):
    result = scenario(run, "thread_state", gpu="none", log="off")
    assert result.reasons() == {"no_gpu": 2}


def test_a_jump_out_of_a_signal_handler_leaves_nothing_running(run):
    parent, _ = routes(scenario(run, "jump", tile=256))
    assert len(parent) >= 7
    assert set(parent) == {"gpu"}


def test_helper_threads_take_no_signals(run):
    parent, _ = routes(scenario(run, "signals", threads=3))
    assert parent == ["gpu"] * 6


@pytest.mark.skipif(bool(machine.sanitizer_runtimes()), reason="a sanitizer has its own handler")
def test_a_fault_in_a_copy_thread_reaches_the_programs_handler(run):
    assert routes(scenario(run, "protected_pages", threads=3, tile=None)) == (["gpu"], [])


def test_a_librarys_constructor_may_make_the_first_call(run):
    command = [machine.CLIENTS / "load", "local", machine.CLIENTS / "libconstructor.so"]
    run(command, route="gpu", timeout=20).assert_offloaded("dgemm")


def test_copy_threads_follow_affinity(run):
    def threads(*prefix, **options):
        command = [*prefix, *machine.multiply(1500, 1500, 16)]
        result = run(command, route="gpu", gpu="standin", OPENBLAS_NUM_THREADS=1, **options)
        result.assert_offloaded("dgemm")
        return int(re.search(r"Threads:\s+(\d+)", result.stdout)[1])

    one_core = ("taskset", "-c", min(os.sched_getaffinity(0)))
    assert threads(*one_core) == threads(threads=1) < threads(threads=4)


@pytest.mark.parametrize("gpus", ["0", "all"])
def test_the_programs_own_context_stays_current(run, gpus):
    result = run([machine.CLIENTS / "own_context"], route="gpu", gpus=gpus, STANDIN_DEVICES=2)
    assert [call.where for call in result.trace] == ["gpu", "gpu"]


@pytest.mark.real_gpu
@pytest.mark.parametrize("module", ["cupy", "torch"])
def test_a_program_that_uses_the_same_gpu(run, module):
    if not machine.can_import(machine.PIP_PYTHON, module):
        pytest.skip(f"{module} is not installed")
    result = run(machine.script(f"own_{module}.py"), route="gpu")
    assert result.stdout == "right\n"
    result.assert_offloaded("dgemm")


def eight_at_once(command):
    return ["sh", "-c", 'for i in 1 2 3 4 5 6 7 8; do "$@" & done >/dev/null; wait', "sh", *command]


def test_eight_processes_share_a_log_file(run):
    result = run(eight_at_once(machine.multiply(8, 8, 8, count=500)), log_file="log")
    trace, warnings, rest = parse_log((run.cwd / "log").read_text())
    assert (warnings, rest, result.stderr, result.trace) == ([], "", "", [])
    assert len(trace) == 8 * 500
    assert len({call.pid for call in trace}) == len(result.report) == 8


def test_a_log_file_that_cannot_be_written_is_harmless(run):
    """Not even root can create a file in /proc."""
    result = run(machine.multiply(count=3), route="gpu", log_file="/proc/liftblas.log")
    assert result.total("gpu_calls") == 3
    assert len(result.warnings) <= 1
