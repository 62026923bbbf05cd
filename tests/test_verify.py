"""The `verify` setting: it passes right results, and replaces wrong ones with the CPU's."""

import level3
import pytest

import lapack
import machine
from lapack import FAMILIES, NAMES

WARNING = "verify: the GPU's result of {} is wrong, so the CPU computes it again"
ON = {"verify": "on", "route": "gpu"}


@pytest.mark.parametrize("layout", ["apart", "aliased", "fenced"])
def test_right_level3_results_pass(run, layout):
    result, _, _ = level3.properties(run, layout, cases=0 if layout == "apart" else 8, **ON)
    level3.assert_all_offloaded(result)


@pytest.mark.parametrize("letter", "sdcz")
def test_right_lapack_results_pass(run, letter):
    cases = [
        f"{letter}:{family}:plain:{78 + turn}:{turn}" for family in FAMILIES for turn in range(12)
    ]
    cases += [f"{letter}:{f}:{kind}:80:1" for f in FAMILIES for kind in ("condition", "scaled")]
    result = lapack.residuals(run, cases, sanitized=True, verify="on")
    result.assert_offloaded(*lapack.typed(letter, NAMES))


@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize(
    ("part", "names"),
    [
        ("level3", "gemm symm syr2k trmm trsm"),
        ("solvers", "gesv getri posv potri trtri ormqr gels gelsd syevd sygvd gesdd geev"),
    ],
    ids=["level3", "solvers"],
)
def test_hard_inputs_raise_no_alarm(run, part, names, letter):
    names = names.split()
    routines = [letter + n for n in names] if part == "level3" else lapack.typed(letter, names)
    options = {"route": "gpu"} if part == "level3" else lapack.forced()
    result = run([*machine.script("verify_hard.py"), letter, part], verify="on", **options)
    result.assert_offloaded(*routines)


@pytest.mark.parametrize("wrong", ["element", "nan", "block"])
def test_every_wrong_level3_result_is_replaced(run, wrong):
    """The program checks each result, and that padding and the other triangle are untouched."""
    faults = {"STANDIN_WRONG_IN": "blas", "STANDIN_WRONG": wrong}
    result, calls, _ = level3.properties(run, "fenced", cases=12, **ON, **faults)
    assert result.calls(where="gpu") == []
    assert result.reasons() == {"mismatch": calls}
    assert result.warnings == [WARNING.format(call.routine) for call in result.trace]


@pytest.mark.parametrize("routine", ["sgemm", "dgemm"])
def test_one_wrong_element_of_a_large_product_is_found(run, routine):
    result = level3.call(run, f"{routine} LUNNN 700 700 4096 1", **ON, STANDIN_WRONG_IN="blas")
    assert (result.trace[0].where, result.trace[0].reason) == ("cpu", "mismatch")


def test_without_verify_the_wrong_result_stands(run):
    command = [level3.PROGRAMS / "level3_call", "dgemm", "LUNNN", 40, 40, 40, 1]
    result = run(command, route="gpu", STANDIN_WRONG_IN="blas", check=False)
    assert result.returncode == 1
    result.assert_offloaded("dgemm")


def wrong_lapack(run, letter, operand, names, wrong="element"):
    """Each named routine must be caught, and whatever the scripts get must be right."""
    cases = lapack.cases_for(letter, names, 120)
    faults = {"STANDIN_WRONG_IN": operand, "STANDIN_WRONG": wrong}
    options = {"verify": "on", "EXCUSED": "mismatch inaccurate range info option", **faults}
    result = lapack.run_script(run, "lapack_residuals.py", 32, *cases, **options)
    lapack.fail_briefly([line for line in result.stdout.splitlines() if "verify: " not in line])
    for routine in lapack.typed(letter, names):
        assert result.reasons(routine)["mismatch"] > 0, f"{routine}: {result.reasons(routine)}"
        assert WARNING.format(routine) in result.stdout


@pytest.mark.parametrize("letter", "sdcz")
def test_wrong_lapack_results_of_cublas_are_replaced(run, letter):
    """test_lapack_checks.py has those of cuSOLVER, which never get as far as `verify`."""
    wrong_lapack(
        run,
        letter,
        "blas",
        ["potrs", "potri", "lauum", "trtrs", "trtri", "orgqr", "ormqr", "orghr", "sytrs"],
    )


@pytest.mark.parametrize("wrong", ["element", "nan", "block"])
def test_results_spoilt_on_the_way_back_are_replaced(run, wrong):
    """No check on the device can see these."""
    # These bring back too little to be spoilt, geev and gelsy themselves refuse a NaN, and
    # ggev sends its vectors back to the card for its own check.
    spared = [*lapack.CONDITION, "sycon"] + ["ggev"] + ["geev", "geevx", "gelsy"] * (wrong == "nan")
    names = [name for name in NAMES if name not in spared]
    wrong_lapack(run, "d", "download", names, wrong)
