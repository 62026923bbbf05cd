"""R's LINPACK routines give what plain R gives."""

import subprocess

import pytest
from test_own_names import build, build_library, same_output

import lapack
import machine

ROUTINES = ["dqrdc2", "dqrls", "dqrqy", "dqrqty", "dqrcf", "dqrrsd", "dqrxb"]
ROWS = 3000 if machine.REAL_GPU else 300


def forced(routines=ROUTINES):
    return {"route": "cpu", **{f"route_{name}": "gpu" for name in routines}, **lapack.THREADS}


def compare(run, group, **options):
    """Runs a group of cases without liftblas, and then with it."""
    command = [*machine.script("linpack_cases.R"), group, ROWS]
    stored = run.cwd / f"{group}.rds"
    if not stored.exists():
        run([*command, "save", stored], via="plain", **lapack.THREADS)
    result = run([*command, "compare", stored], **forced() | options)
    assert result.stdout.split() == []
    return result


def declined(result):
    return [call for call in result.calls(where="cpu") if call.routine in ROUTINES]


@pytest.mark.parametrize(("group", "routines"), [("designs", ["dqrdc2"]), ("models", ROUTINES)])
def test_results_are_rs_own_and_stay_on_the_gpu(run, group, routines):
    result = compare(run, group, verify="on")
    result.assert_offloaded(*routines)
    assert declined(result) == []


def test_sparse_patterns_get_rs_pivots(run):
    result = compare(run, "patterns", route_dqrqy="cpu", verify="on")
    result.assert_offloaded("dqrdc2")
    assert result.total("gpu_calls", "dqrdc2") >= 140


def test_the_cpu_gets_what_rounding_or_range_would_decide(run):
    reasons = [call.reason for call in compare(run, "declined").calls("dqrdc2")]
    assert reasons == ["info"] * 4 + ["range"] * 4 + ["option"] * 2


def test_rs_own_examples(run):
    result = compare(run, "examples")
    result.assert_offloaded("dqrdc2", "dqrls", "dqrqy", "dqrqty", "dqrcf", "dqrrsd")
    assert len(declined(result)) < len(result.calls(where="gpu")) / 20


def test_wrong_results_are_caught(run):
    result = compare(run, "models", STANDIN_WRONG_IN="a")
    assert {call.reason for call in result.calls("dqrls")} == {"inaccurate"}


def test_verify_catches_a_wrong_download(run):
    code = """
        set.seed(1); x <- matrix(rnorm(60000), 3000); x[, 2] <- 0; y <- x[, 4:5] + x[, 6:7]
        fit <- lm.fit(x, y)
        stopifnot(fit$qr$pivot[20] == 2, abs(fit$residuals) < 1e-12)
        stopifnot(abs(qr.fitted(fit$qr, y) - y) < 1e-12, abs(qr.X(fit$qr) - x) < 1e-12)
    """
    result = run(
        [*machine.rscript(), "-e", code], verify="on", STANDIN_WRONG_IN="download", **forced()
    )
    assert declined(result) == result.calls()
    assert {call.reason for call in result.calls("dqrxb") + result.calls("dqrqy")} == {"mismatch"}


@pytest.mark.parametrize("mode", ["once", "sticky"])
def test_a_failure_of_any_call_is_survived(run, mode):
    home = subprocess.check_output([*machine.rscript(), "-e", "cat(R.home())"], text=True)
    command = [*machine.script("linpack_sweep.py"), 1, f"{home}/lib/libR.so"]
    # The expected result is libR's, whose dqrls calls dqrdc2.
    options = forced(["dqrls", "dqrrsd"]) | {"threads": 1, "STANDIN_FAIL_MODE": mode}
    *faults, last = run(command, observe=False, **options).stdout.splitlines()
    lapack.fail_briefly(faults)
    assert int(last) > 100


def test_only_a_large_fit_goes_to_the_gpu_by_itself(run):
    code = "for (p in c(3, 400)) lm.fit(matrix(runif(4000 * p), 4000), runif(4000))"
    result = run([*machine.rscript(), "-e", code], warm="on", **lapack.THREADS)
    assert [call.where for call in result.calls("dqrls")] == ["cpu", "gpu"]


def test_another_linpack_is_left_alone(run):
    """It has all of R's names, and is not R."""
    own = "".join(f"int {name}_(int n) {{ return n + 1; }}\n" for name in [*ROUTINES, "dqrsl"])
    links = ["-Wl,--no-as-needed", build_library(run.cwd / "linpack.so", own)]
    main = '#include <stdio.h>\nint dqrls_(int); int main() { printf("%d", dqrls_(6)); }'
    assert same_output(run, [build(run.cwd / "main", main, *links)]) == "7"
