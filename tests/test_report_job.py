"""`liftblas --report` on a whole job: its workers, its gain, and the launcher that stays."""

import os
import re
import select
import signal
import subprocess

import pytest
from summary import ROUNDING_S, report

import machine
from harness import build

SLEEPS = """
int usleep(unsigned), raise(int);
void dlaswp_(void) {}
void dgbsv_(int us, int signal) { usleep(us); if (signal) raise(signal); }
"""
POOL = """
import multiprocessing, sys
import numpy as np

def task(_):
    a = np.ones((9, 9))
    return (a @ a.copy())[0] @ a[0]

if __name__ == "__main__":
    if sys.argv[1] == "joblib":
        from joblib import Parallel, delayed
        Parallel(2)(delayed(task)(i) for i in range(6))
    else:
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            pool.map(task, range(6))
    task(0)
"""


@pytest.mark.parametrize("kind", ["fork", "spawn", "joblib"])
def test_pythons_workers_count(run, kind):
    (run.cwd / "pool.py").write_text(POOL)
    found = report(run, [*machine.python(module="joblib"), "pool.py", kind])
    assert (found.covered_calls("dgemm"), found.calls()["ddot"]) == ((0, 7), 7)


def test_mclapplys_workers_count(run):
    script = "x <- parallel::mclapply(1:6, function(i) diag(9) %*% diag(9), mc.cores = 2)"
    assert report(run, [*machine.rscript(), "-e", script]).covered_calls("dgemm") == (0, 6)


def with_workers(run, call):
    """A program whose four forks each make the call, and end with _exit."""
    source = f"""
    #include <sys/wait.h>
    #include <unistd.h>
    void dgbsv_(int, int);
    int main(void)
    {{
        for (int i = 0; i < 4; i++)
            if (fork() == 0)
                {call}, _exit(0);
        while (wait(0) > 0)
            continue;
    }}"""
    return build(run, source, build(run, SLEEPS, "-shared", "-fPIC", name="libmock.so"))


def test_workers_share_the_wall_time(run):
    found = report(run, [with_workers(run, "dgbsv_(1000000, 0)")])
    assert found.calls() == {"dgbsv": 4}
    assert 1 <= found.parts["uncovered"] <= found.wall_s  # their sum is 4 s or more
    assert re.search("Up to [234] threads were busy", found.result.stderr)


def test_the_parts_add_up_even_without_a_sample(run):
    program = with_workers(run, "dgbsv_(200000, 0)")
    found = report(run, ["sh", "-c", f"kill -STOP $PPID; {program}; kill -CONT $PPID"])
    assert found.calls() == {"dgbsv": 4}
    assert sum(found.parts.values()) == pytest.approx(found.wall_s, abs=ROUNDING_S)


def test_a_launcher_inside_the_job_joins_its_report(run):
    product = machine.multiply(4, 4, 4)
    assert report(run, [machine.LAUNCHER, *product]).covered_calls("dgemm") == (0, 1)
    asked = run(["--report", machine.LAUNCHER, "--report", *product], via="launcher", observe=False)
    assert asked.warnings == ["report"] * 2


def test_a_call_in_which_a_worker_is_killed_counts(run):
    found = report(run, [with_workers(run, "dgbsv_(200000, 9)")])
    assert found.calls() == {"dgbsv": 4}
    assert found.parts["uncovered"] >= 0.2


def test_the_head_agrees_with_the_file_and_tells_the_gain(run):
    found = report(run, machine.multiply(300, 300, 300, 3), route="gpu", observe=True)
    saved_s, gpu_s = (found.result.total(f) for f in ("estimated_seconds_saved", "gpu_seconds"))
    gain = re.search(
        r"Gain so far: ([\d.]+)x, against an estimated ([\d.]+) s", found.result.stderr
    )

    assert found.parts["gpu"] == pytest.approx(gpu_s, abs=ROUNDING_S)
    assert (found.parts["cpu"], found.parts["uncovered"], found.cards) == (0, 0, {})
    assert sum(found.parts.values()) == pytest.approx(found.wall_s, abs=ROUNDING_S)
    assert float(gain[2]) == pytest.approx(found.wall_s + saved_s, abs=ROUNDING_S)
    assert float(gain[1]) == pytest.approx(float(gain[2]) / found.wall_s, abs=0.05)


# A gemm that only waits. The rest, which tells that it is a BLAS and of which width, is OpenBLAS's.
SLOW_GEMM = "int usleep(unsigned); void dgemm_(void) { usleep(1000000 / CALLS); }"
MULTIPLIES = """
#include <stdlib.h>
void dgemm_(char *, char *, int *, int *, int *, double *, double *, int *, double *, int *,
            double *, double *, int *);
int main(void)
{
    int n = 4000;
    double one = 1, *a = calloc(2 * n, 8 * n);
    for (int i = 0; i < CALLS; i++)
        dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, a + n * n, &n);
}
"""


def slow_products(run, calls=1, gemm=SLOW_GEMM):
    rest = [machine.ROOT / "tests/support/providers/complete.c", "-Wl,--no-as-needed"]
    flags = ["-shared", "-fPIC", *rest, "-l:libopenblas.so.0"]
    library = build(run, gemm, f"-DCALLS={calls}", *flags, name="libslow.so")
    return [build(run, MULTIPLIES, f"-DCALLS={calls}", library)]


def test_a_covered_call_in_which_the_program_is_killed_counts(run):
    gemm = "int usleep(unsigned), raise(int); void dgemm_(void) { usleep(200000); raise(9); }"
    found = report(run, slow_products(run, gemm=gemm), route="cpu", check=False)
    assert (found.result.returncode, found.parts["gpu"]) == (-signal.SIGKILL, 0)
    assert found.parts["cpu"] >= 0.2


# The RTX 4090's published rates: FP64, and INT8 over the 28 products of seven slices.
@pytest.mark.parametrize(("tensor_cores", "flops"), [("off", 1.3e12), ("on", 661e12 / 28)])
def test_without_a_gpu_named_cards_are_estimated(run, tensor_cores, flops):
    options = {"threads": 16, "tensor_cores": tensor_cores, "OPENBLAS_NUM_THREADS": 1}
    found = report(run, slow_products(run), gpu="none", **options)
    h100_s, geforce_s = found.cards["H100 SXM"], found.cards["GeForce RTX 4090"]
    rest_s = found.wall_s - found.parts["cpu"] + 0.4  # CUDA's start

    assert "Estimates for a card" in found.result.stderr
    assert 4 * 8 * 4000**2 / 63e9 < h100_s - rest_s < 0.03  # no faster than PCIe 5
    assert 2 * 4000**3 / flops < geforce_s - rest_s < 0.2  # nor than its published rate
    assert any("run it beside a GPU" in words for _, words in found.advice)


def test_no_card_is_recommended_for_small_calls(run):
    found = report(run, machine.multiply(4, 4, 4), gpu="none")
    assert found.cards == {}
    assert "no card would save more" in found.result.stderr


def test_a_setting_that_holds_calls_back_is_named(run):
    found = report(run, slow_products(run), route="cpu", gpu="standin", OPENBLAS_NUM_THREADS=1)
    assert [s for s, words in found.advice if "set route to auto" in words] == [found.parts["cpu"]]
    assert found.cards == {}


SLOW_INSIDE = """
int usleep(unsigned);
void dsyrk_() { usleep(300000); }
void dgemm_(void) { int n = 1; double x = 1; dsyrk_("U", "N", &n, &n, &x, &x, &n, &x, &x, &n); }
"""


def test_the_small_calls_that_a_routine_makes_draw_no_advice_of_their_own(run):
    command = slow_products(run, gemm=SLOW_INSIDE)
    found = report(run, command, route_dgemm="cpu", gpu="standin", OPENBLAS_NUM_THREADS=1)
    ((seconds, words),) = (advice for advice in found.advice if "calls on the CPU" in advice[1])
    assert found.covered_calls("dsyrk") == (0, 1)
    assert "set route to auto" in words
    assert seconds == pytest.approx(found.parts["cpu"], abs=ROUNDING_S)


def test_a_small_call_that_netlibs_cblas_passes_on_draws_advice(run):
    cblas = """void cblas_dgemm(void)
    { int n = 1; double x = 1; dgemm_("N", "N", &n, &n, &n, &x, &x, &n, &x, &n, &x, &x, &n); }"""
    slow_products(run, gemm=SLOW_GEMM.replace("(void)", "()") + cblas, calls=3)
    source = """void cblas_dgemm();
    int main(void) { double x; cblas_dgemm(102, 111, 111, 1, 1, 1, 1., &x, 1, &x, 1, 1., &x, 1); }
    """
    found = report(run, [build(run, source, run.cwd / "libslow.so")])
    assert [s for s, words in found.advice if "larger calls" in words] == [found.parts["cpu"]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gpu": "real"}, "driver .* is not installed"),
        ({"STANDIN_DEVICES": 0}, "no GPU is visible"),
    ],
    ids=["no driver", "no card"],
)
def test_a_large_product_without_a_gpu_draws_one_line(run, options, cause):
    if machine.GPU_PRESENT and "gpu" in options:
        pytest.skip("this machine has a driver")
    options = {
        "via": "launcher",
        "OPENBLAS_NUM_THREADS": 1,
        "CUDA_VISIBLE_DEVICES": None,
        **options,
    }
    (line,) = run(slow_products(run, calls=2), **options).warnings
    assert re.fullmatch(f"large calls stay on the CPU: .*{cause}", line)
    assert run(machine.multiply(), route="gpu", **options).warnings == []


def test_the_program_finds_its_process_as_without_the_report(run):
    script = "cat; ls /proc/$$/fd /proc/$$/task | wc -l; exec grep -E '^Sig[BI]' /proc/self/status"
    start = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1", machine.LAUNCHER]
    plain, reported = (
        run([*start, flag, "bash", "-c", script], via="plain", stdin="in\n").stdout
        for flag in ("--no-report", "--report")
    )
    # Signal 33 is glibc's own. A sanitizer's thread in the launcher resets it.
    plain, reported = (re.sub(r"(?<=Ign:\t0{7})1", "0", text) for text in (plain, reported))
    assert plain == reported
    assert plain.startswith("in\n")


@pytest.mark.parametrize(("end", "status"), [("exit 7", 7), ("kill $$", -signal.SIGTERM)])
def test_the_launcher_ends_as_the_program_did(run, end, status):
    found = report(run, ["sh", "-c", end], check=False)
    assert found.result.returncode == status
    assert found.parts["own"] == found.wall_s


def test_a_program_that_cannot_run_has_no_report(run):
    result = run(["--report", "no-such-program"], via="launcher", check=False)
    assert (result.returncode, result.warnings) == (127, [])


def test_a_pipe_that_the_program_closes_is_closed(run):
    script = "exec >&-; read word; exit $word"
    command = [machine.LAUNCHER, "--report", "sh", "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=run.environment(via="plain"), **pipes) as launcher:
        assert select.select([launcher.stdout], [], [], 60)[0]
        assert launcher.communicate(b"7\n", timeout=60)[0] == b""
    assert launcher.returncode == 7


@pytest.fixture(params=[[], ["setsid"]], ids=["in its group", "in another"])
def listener(run, request):
    """The launcher of a program that prints each real-time signal. Those queue, lowest first."""
    source = """
    #include <signal.h>
    #include <stdio.h>
    int main(void)
    {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, SIGRTMIN);
        sigaddset(&set, SIGRTMIN + 1);
        sigprocmask(SIG_BLOCK, &set, 0);
        for (int got = -1; printf("%d\\n", got), fflush(stdout), got != 1;)
            got = sigwaitinfo(&set, 0) - SIGRTMIN;
    }"""
    command = [machine.LAUNCHER, "--report", *request.param, build(run, source)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    environment = run.environment(via="plain")
    with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as launcher:
        assert launcher.stdout.readline() == "-1\n"
        yield launcher
        launcher.kill()


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["launcher", "group"])
def test_a_signal_reaches_the_program_once(listener, send):
    send(listener.pid, signal.SIGRTMIN)
    os.kill(listener.pid, signal.SIGRTMIN + 1)
    assert listener.communicate(timeout=60)[0] == "0\n1\n"
    assert listener.returncode == 0


def test_the_program_does_not_outlive_a_killed_launcher(listener):
    listener.kill()
    assert listener.communicate(timeout=60)[0] == ""


def test_a_process_that_is_out_of_the_launchers_reach_prints_its_own_table(run):
    (run.cwd / "other").write_text("a file of someone else's")
    result = run(machine.multiply(4, 4, 4), report="on", ledger=run.cwd / "other")
    assert "small=1" in result.stderr
    assert (run.cwd / "other").read_text() == "a file of someone else's"
