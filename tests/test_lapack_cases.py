"""Inputs that once went wrong, and the libraries' own tests."""

import re

import pytest

import lapack
import machine

DIVISOR = 1 if machine.REAL_GPU else 8


def case(name, divisor=DIVISOR):
    return [
        *machine.python(module="scipy"),
        machine.HOST_SCRIPTS / "lapack_cases.py",
        name,
        divisor,
    ]


@pytest.mark.parametrize(
    ("name", "routines"),
    [
        ("low_rank", lapack.typed("sdcz", ["syevd", "syevr"])),
        ("graded", ["dsyevd", "dsyevr", "dsygvd", "dgesdd"]),
        ("cyclic", ["zgeev"]),
    ],
    ids=["low_rank", "graded", "cyclic"],
)
def test_right_and_on_the_gpu(run, name, routines):
    result = run(case(name), route="gpu", **lapack.THREADS)
    result.assert_offloaded(*routines)
    assert {call.reason for call in result.calls(where="cpu") if call.routine in routines} == {
        "query"
    }


@pytest.mark.parametrize(("name", "routine"), [("graded_general", "zgeev"), ("trapped", "dpotrf")])
def test_extreme_scales_go_to_the_cpu(run, name, routine):
    result = run(case(name), route="gpu", OPENBLAS_NUM_THREADS=1)
    assert (result.reasons(routine)["range"], result.total("gpu_calls", routine)) == (1, 0)


def test_latdf_finds_its_vector_in_gecons_workspace(run):
    result, plain = (
        run(case("sylvester"), **lapack.forced(["gecon"])),
        run(case("sylvester"), via="plain"),
    )
    result.assert_offloaded("dgecon")
    found, expected = ([float(word) for word in r.stdout.split()] for r in (result, plain))
    assert len(found) == 2
    assert found == pytest.approx(expected, rel=1e-9)


def test_lauum_of_a_complex_diagonal_is_the_cpus(run):
    result = run(case("complex_diagonal"), **lapack.forced(["lauum"]))
    assert result.reasons("zlauum") == {"option": 1}
    assert result.stdout == run(case("complex_diagonal"), via="plain", **lapack.THREADS).stdout


def test_a_trial_cholesky_factorization_starts_nothing(run):
    result = run(case("indefinite", 1), gpu="standin", OPENBLAS_NUM_THREADS=1)
    assert result.reasons("dpotrf") == {"info": 20}
    assert result.standin == []


def test_a_full_card_passes_the_call_to_the_next(run):
    cards = {"STANDIN_DEVICES": "memory=1G,taken=1G;sms=66"}
    result = lapack.residuals(run, ["d:lu:plain:90:0"], **cards)
    assert "no_memory" not in result.reasons()


@pytest.mark.parametrize(
    ("family", "free"),
    [("lu", 64), ("cholesky", 64), ("svd", 200), ("syev", 400), ("svd", 700), ("geev", 400)],
)
def test_a_problem_too_large_for_the_card_is_not_uploaded(run, family, free):
    """The matrix has 176 KiB. Most of these leave room for it, but not for the workspace."""
    cards = {"STANDIN_DEVICES": f"memory=1G,taken={2**20 - free}K", "EXCUSED": "no_memory"}
    others = {
        f"route_d{name}": "cpu" for name in lapack.NAMES if name not in lapack.FAMILIES[family]
    }
    result = lapack.residuals(run, [f"d:{family}:plain:150:2"], **cards, **others)
    assert result.reasons()["no_memory"] > 0
    assert result.standin[0]["devices"][0]["bytes_up"] == 0


def test_what_needs_only_cublas_runs_without_cusolver(run):
    (run.cwd / "libcusolver.so.12").symlink_to(machine.STANDIN / "libcublas.so.12")
    cases = [f"d:{family}:plain:80:0" for family in ("cholesky", "triangular", "condition", "qr")]
    result = lapack.residuals(run, cases, gpu="standin", LD_LIBRARY_PATH=run.cwd, EXCUSED="no_gpu")
    for name in ("trtrs", "trtri", "potrs", "potri", "lauum", "gecon", "pocon", "orgqr", "ormqr"):
        assert result.total("gpu_calls", "d" + name) > 0, name
    assert set(result.reasons("dpotrf")) == {"no_gpu"}


@pytest.mark.parametrize("package", ["numpy.linalg", "scipy.linalg"])
def test_own_tests_fail_no_more_than_on_the_cpu(run, package):
    def failures(*selection, **options):
        command = [*machine.python(module="hypothesis"), "-m", "pytest", "-q", "--tb=no", "-rfE"]
        command += ["-p", "no:cacheprovider", "-m", "not slow", "--pyargs", package, *selection]
        result = run(command, check=False, timeout=800, log="warn", **lapack.THREADS, **options)
        assert re.search(r"\d+ passed|\d+ failed", result.stdout), result.stdout[-2000:]
        return result, set(re.findall(r"(?m)^(?:FAILED|ERROR) (\S+)", result.stdout))

    result, failed = failures(route="gpu")
    result.assert_offloaded("dgesv", "dgesdd" if package == "scipy.linalg" else "dpotrf")
    if failed:
        names = {re.search(r"::(test\w+)", name)[1] for name in failed}
        failed -= failures("-k", " or ".join(names), via="plain")[1]
    lapack.fail_briefly(sorted(failed))


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_a_tall_design_with_an_intercept_stays_on_the_gpu(run, dtype):
    code = f"""
import numpy as np, scipy.linalg
for rows in 5000, 30000, 200000:
    x = np.random.default_rng(rows).uniform(-1, 1, (rows, {300 // DIVISOR})).astype("{dtype}")
    x[:, 0] = 1
    q, r = scipy.linalg.qr(x, mode="economic")
    assert np.abs(q @ r - x).max() < 8 * rows**0.5 * np.finfo(x.dtype).eps
"""
    result = run(
        [*machine.python(module="scipy"), "-c", code], route_geqrf="gpu", route_orgqr="gpu"
    )
    assert [
        call.where for call in result.trace if call.reason != "query" and "qr" in call.routine
    ] == ["gpu"] * 6
