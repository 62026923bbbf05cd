"""LU, Cholesky and QR through the blocked drivers. `panel` forces them, and the trace has a line
for each step."""

import pytest
import test_netlib_lapack as netlib

import harness
import lapack
import machine

FAMILIES = ["lu", "cholesky", "triangular", "qr", "gels"]
TWO_CARDS = {"gpus": "0,0"} if machine.REAL_GPU else {"STANDIN_DEVICES": "sms=132;sms=66"}

# Each routine, and a step that shows its driver at work.
STEPS = ["getrf_gemm", "getrs_trsm", "gesv_gemm", "potrf_syrk", "potrs_trsm", "posv_trsm"]
STEPS += ["trtrs_trsm", "geqrf_ormqr", "orgqr_orgqr", "ormqr_ormqr", "gels_trsm"]


def steps(run):
    """Those that ran on a card in the last run that had a log file."""
    trace, _, _ = harness.parse_log((run.home / "trace").read_text())
    return [call for call in trace if (call.where, call.reason) == ("gpu", "step")]


def assert_blocked(run, letters, wanted=STEPS):
    seen = {step.routine for step in steps(run)}
    for letter in letters:
        for routine, step in (name.split("_") for name in wanted):
            routine, step = lapack.typed(letter, [routine, step])
            assert f"{routine}_{step[1:]}" in seen


def cases(letters, size, turns, kinds=("plain",)):
    return [
        f"{letter}:{family}:{kind}:{size + turn}:{turn}"
        for letter in letters
        for family in FAMILIES
        for kind in kinds
        for turn in turns
    ]


@pytest.mark.parametrize("bits", [32, 64])
def test_each_shape_and_option(run, bits):
    turns = range(10 if bits == 32 else 2)
    lapack.residuals(run, cases("sdcz", 50, turns), bits, sanitized=bits == 32, panel=13)
    assert_blocked(run, "sdcz")


def test_each_kind_of_matrix(run):
    hard = cases("dc", 50, [0, 3], ["condition", "scaled", "tiny", "huge"])
    hard += [
        f"{t}:{f}:{k}:60:2" for t in "sz" for f in ("lu", "qr") for k in ("rank10", "deficient")
    ]
    lapack.residuals(run, hard, panel=16)
    assert_blocked(run, "dc")


def test_two_cards_share_the_updates_and_verify_agrees(run):
    lapack.residuals(run, cases("dc", 60, [0, 1]), panel=20, tile=16, verify="on", **TWO_CARDS)
    shared = {step.routine for step in steps(run) if step.extra.startswith("cards=2")}
    assert {"dgetrf_gemm", "dpotrf_syrk", "cpotrf_herk", "cgetrs_trsm"} <= shared


def test_updates_use_the_tensor_cores(run):
    problems = [f"{t}:{f}:plain:70:{i}" for t in "sc" for f in FAMILIES[:2] for i in (0, 1)]
    lapack.residuals(run, problems, panel=24, tensor_cores="always")
    split = {step.routine for step in steps(run) if "bf16x6" in step.extra}
    assert {"sgetrf_gemm", "spotrf_syrk", "cgetrf_gemm", "cpotrf_herk"} <= split


def test_updates_are_emulated(run):
    problems = [f"{t}:{f}:plain:40:{i}" for t in "dz" for f in FAMILIES for i in (0, 1)]
    lapack.residuals(run, problems, sanitized=True, panel=12, tensor_cores="always", verify="on")
    emulated = {step.routine for step in steps(run) if "int8" in step.extra}
    assert {"dgetrf_gemm", "zgetrf_gemm", "dgeqrf_ormqr", "zgeqrf_unmqr"} <= emulated


@pytest.mark.parametrize(
    "limit",
    [{"gpu_memory": "900K"}, {"STANDIN_DEVICES": f"memory=1G,taken={2**20 - 900}K"}],
    ids=["capped", "full"],
)
def test_a_matrix_larger_than_the_card_needs_no_setting(run, limit):
    problems = [f"d:{family}:plain:400:2" for family in FAMILIES]
    result = lapack.residuals(run, problems, EXCUSED="no_memory", gpu="standin", **limit)
    assert_blocked(run, "d")
    for name in lapack.typed("d", [name.split("_")[0] for name in STEPS]):
        assert "no_memory" not in result.reasons(name), name


def test_a_matrix_that_fits_is_one_job(run):
    lapack.residuals(run, cases("d", 300, [2])).assert_offloaded("dgetrf", "dpotrf", "dgeqrf")
    assert steps(run) == []


@pytest.mark.parametrize("verify", ["off", "on"])
@pytest.mark.parametrize(("bits", "letters"), [(32, "sz"), (64, "dc")])
def test_the_cpu_goes_on_and_gives_its_info(run, bits, letters, verify):
    size = 450 if machine.REAL_GPU else 45
    options = {"panel": size // 5, "verify": verify, "sanitized": bits == 32}
    result = lapack.run_script(run, "blocked_calls.py", "hard", bits, letters, size, **options)
    lapack.fail_briefly(result.stdout.splitlines())
    assert_blocked(run, letters, ["gesv_gemm", "posv_syrk", "gels_ormqr"])


@pytest.mark.parametrize("fault", ["a", "values"])
def test_a_wrong_panel_is_not_handed_over(run, fault):
    families = ["lu", "cholesky", "qr"] if fault == "a" else ["qr"]
    problems = [f"d:{family}:plain:40:2" for family in families]
    options = {"STANDIN_WRONG_IN": fault, "EXCUSED": "inaccurate info"}
    assert lapack.residuals(run, problems, panel=12, **options).reasons("dgeqrf")["inaccurate"]


@pytest.mark.parametrize(
    ("case", "mode", "step"),
    [
        ("d:gesv:9:0", "once", 3),
        ("z:posv:9:0", "sticky", 3),
        ("c:qr:12:0", "once", 17),
        ("d:gels:12:0", "sticky", 13),
        ("z:gels:12:1", "once", 13),
    ],
)
def test_a_failure_of_any_call_is_survived(run, case, mode, step):
    step *= 7 if machine.sanitizer_runtimes() else 1
    options = {"panel": 4, "threads": 1, "STANDIN_FAIL_MODE": mode, "timeout": 300}
    result = lapack.run_script(
        run, "blocked_calls.py", "sweep", step, case, sanitized=True, **options
    )
    *faults, last = result.stdout.splitlines()
    lapack.fail_briefly(faults)
    assert int(last) > 200 and steps(run)


def interrupted(run, mode, **options):
    """The calls of dgetrf, and their panels. Each has four."""
    options |= {"panel": 12, "tensor_cores": "always", "gpu": "standin"}
    result = run([machine.CLIENTS / "between_steps", mode], **lapack.forced(), **options)
    assert result.warnings == []
    return [call for call in result.trace if call.routine in ("dgetrf", "dgetrf_getrf")]


@pytest.mark.parametrize(
    ("mode", "calls", "panels"), [("call", 2, 8), ("jump", 1, 4), ("fork", 2, 5)]
)
def test_a_signal_handler_between_steps(run, mode, calls, panels):
    lenient = "halt_on_error=1:die_after_fork=0:report_signal_unsafe=0"  # the handler allocates
    trace = interrupted(run, mode, STANDIN_HOLD="getrf", TSAN_OPTIONS=lenient)
    reasons = sorted(call.reason for call in trace if call.routine == "dgetrf")
    assert reasons == (["forked", "route"] if mode == "fork" else ["route"] * calls)
    assert len(trace) == calls + panels


def test_threads_take_turns_between_steps(run):
    trace = interrupted(run, "threads")
    assert [call.where for call in trace] == ["gpu"] * 6 * (1 + 4)


@pytest.mark.parametrize("letter", "sdcz")
def test_netlib_on_two_cards(run, letter, monkeypatch):
    monkeypatch.setattr(netlib, "UNABRIDGED", False)
    paths = ["GE", "PO", "TR", "QR", "LS"]
    # Each of thousands of steps costs up to a millisecond on a real card.
    sizes = {"N": [17], "NRHS": [1]} if machine.REAL_GPU else {"N": [13, 17], "NRHS": [2]}
    text = netlib.linear_input(letter, paths, M=[17], **sizes)
    command, names = [machine.host("xlintst" + letter)], [name.split("_")[0] for name in STEPS]
    options = {"panel": 6, "tile": 8, "log_file": run.home / "trace", **TWO_CARDS}
    result = run(command, stdin=text, timeout=200, **lapack.forced(names), **options)

    found = netlib.failures(result.stdout)
    if found:
        known = netlib.failures(run(command, via="plain", stdin=text, **lapack.THREADS).stdout)
        found = {case: details for case, details in found.items() if case not in known}
    lapack.fail_briefly(
        lapack.not_offloaded(result, lapack.typed(letter, names)) + netlib.summarise(found)
    )
    assert "End of tests" in result.stdout and "passed the threshold" in result.stdout
    assert_blocked(run, letter)
    assert any(step.extra.startswith("cards=2") for step in steps(run))
