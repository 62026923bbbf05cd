"""Whatever goes wrong with the GPU or with cuSOLVER, a LAPACK call gives the right result.

A lasting failure is tried at every third call, or at each with LIFTBLAS_TEST_UNABRIDGED=1."""

import os

import pytest

import lapack
import machine
from lapack import FAMILIES, NAMES

# A precision and a choice of options for each family. Each routine overwrites its input.
SWEEPS = [
    "d:lu:plain:12:0",
    "z:cholesky:plain:12:1",
    "s:triangular:plain:12:2",
    "d:condition:plain:12:1",
    "c:qr:plain:12:1",
    "d:indefinite:plain:6:0",
    "s:semidefinite:deficient:8:0",
    "d:pivoted_qr:plain:8:2",
    "d:gelsy:deficient:8:1",
    "c:blocked_qr:plain:12:2",
    "d:hessenberg:plain:8:2",
    "d:sylvester:plain:8:1",
    "d:partial:plain:12:0",
    "d:gels:plain:12:0",
    "z:gels:plain:12:5",
    "d:gelsd:deficient:12:1",
    "z:syev:plain:12:0",
    "d:sygv:plain:12:2",
    "d:svd:plain:12:10",
    "c:svd:deficient:12:1",
    "d:geev:plain:12:2",
    "z:geev:plain:76:1",
    "d:ggev:plain:12:2",
]


def sweep(run, case, step=1, **options):
    """Returns the number of calls, of which one in `step` was failed in turn."""
    step = 23 if machine.sanitizer_runtimes() else step
    result = lapack.run_script(
        run, "lapack_sweep.py", step, case, sanitized=True, timeout=300, **options
    )
    *faults, last = result.stdout.splitlines()
    lapack.fail_briefly(faults and faults + result.stderr.splitlines()[-3:])
    return int(last) - 1


@pytest.mark.parametrize("mode", ["once", "sticky"])
@pytest.mark.parametrize("case", SWEEPS)
def test_a_failure_of_any_call_is_survived(run, case, mode):
    # With one thread, every run makes the same calls, so N names the same call in each.
    step = 3 if mode == "sticky" and os.environ.get("LIFTBLAS_TEST_UNABRIDGED") != "1" else 1
    assert sweep(run, case, step, threads=1, STANDIN_FAIL_MODE=mode) > 40


@pytest.mark.parametrize("case", ["z:lu:plain:170:0", "z:cholesky:plain:200:0", "z:qr:plain:170:0"])
def test_a_card_lost_while_the_input_is_half_overwritten(run, case):
    """These matrices come back in several pieces, and the wait for each can fail."""
    failure = {"STANDIN_FAIL_MODE": "sticky", "STANDIN_FAIL_IN": "cuEventQuery"}
    assert sweep(run, case, threads=1, **failure) > 8


def each_family(size):
    return [f"d:{family}:plain:{size}:{turn}" for family in FAMILIES for turn in (0, 1)]


@pytest.mark.parametrize(
    ("reason", "options"),
    [
        ("no_memory", {"STANDIN_DEVICES": "memory=1G,taken=1G"}),
        ("no_memory", {"STANDIN_DEVICES": 1, "gpu_memory": "16K"}),
        ("info", {"STANDIN_SOLVER_FAULT": "info"}),
        ("no_gpu", {"gpu": "none"}),
    ],
    ids=["full card", "gpu_memory", "cuSOLVER's info", "no driver"],
)
def test_the_cpu_takes_over(run, reason, options):
    result = lapack.residuals(run, each_family(80), EXCUSED=reason, **options)
    need_no_solver = {"getri", "potrs", "potri", "lauum", "orgqr", "ormqr", "gemqrt"}
    for family in [
        "triangular",
        "condition",
        "semidefinite",
        "indefinite",
        "hessenberg",
        "sylvester",
    ]:
        need_no_solver |= set(FAMILIES[family])
    for routine in lapack.typed("d", set(NAMES) - need_no_solver if reason == "info" else NAMES):
        assert result.reasons(routine)[reason] > 0, routine


@pytest.mark.parametrize("limit", ["256K", "512K", "1M", "2M", "4M"])
def test_memory_that_runs_out_midway(run, limit):
    """The matrices have about 200 KiB, so each limit ends some jobs at a later allocation."""
    lapack.residuals(run, each_family(160), EXCUSED="no_memory", gpu="standin", gpu_memory=limit)


def test_gesvd_takes_over_when_gesvdp_gives_up(run):
    faults = {"STANDIN_FAIL": 3, "STANDIN_FAIL_IN": "gesvdp"}  # the first two ask for the workspace
    result = lapack.residuals(run, [f"d:svd:plain:40:{turn}" for turn in range(4)], **faults)
    assert result.standin[0]["failures"] == 1
    assert "failed" not in result.reasons()


def test_a_rank_that_the_cpu_must_decide_costs_no_svd(run):
    cases = [f"{letter}:lower_rank:plain:90:{turn}" for letter in "sdcz" for turn in range(3)]
    result = lapack.residuals(
        run, cases, STANDIN_SOLVER_FAULT="abort", STANDIN_SOLVER_FAULTY="gesvd"
    )
    assert result.reasons()["info"] == len(cases)


def test_cuda_12_serves_all_but_geev(run):
    result = lapack.residuals(run, each_family(80), EXCUSED="option", STANDIN_DRIVER=12080)
    on_cpu = {row["routine"] for row in result.report if row["reasons"].get("option")}
    assert on_cpu == {"dgeev", "dgeevx", "dggev"}
