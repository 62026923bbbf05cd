"""Residuals and LAPACK's contract, for each routine in each precision.

Every call has padded leading dimensions, guards around each array, NaN in the unused triangle, and
just the workspace that its query asked for. The scripts in hosts/ assert where each call ran.
"""

import pytest

import lapack
import machine
from lapack import FAMILIES, NAMES

KINDS = ["plain", "clustered", "deficient", "rank10", "condition", "scaled"]
# These have no result for a matrix of lower rank. test_forwarded has their singular inputs.
FULL_RANK = ("cholesky", "triangular", "condition", "gels", "indefinite", "sylvester")

# Some hundreds, and what a real GPU gets for a "large" case.
SIZES = dict.fromkeys(["lu", "cholesky", "triangular", "condition", "qr", "gels"], (300, 2050))
SIZES |= dict.fromkeys(["semidefinite", "indefinite", "blocked_qr"], (200, 2050))
SIZES |= dict.fromkeys(["pivoted_qr", "gelsy", "hessenberg", "partial"], (150, 1030))
SIZES |= {"sylvester": (100, 1030)} | dict.fromkeys(["gelsd", "svd"], (200, 2050))
SIZES |= {"syev": (260, 2050), "sygv": (200, 1500), "geev": (150, 1030), "ggev": (100, 600)}

# The CPU's gelsy accepts less than it documents, and then lets its geqp3 fail.
TAKE_WORKSPACE = ["getri", "sytrf", "sysv", *NAMES[NAMES.index("geqrf") :]]
TAKE_WORKSPACE.remove("gelsy")
CAN_BE_SINGULAR = ["getrf", "getri", "gesv", "potrf", "potri", "posv", "gels"]
CAN_BE_SINGULAR += FAMILIES["triangular"] + FAMILIES["sygv"] + ["sygvx", "sytrf", "sysv", "sytri"]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_kind_of_matrix(run, family):
    """Each precision meets each kind with other options. Double is large for every kind, and the
    others share the kinds out."""
    kinds = [k for k in KINDS if family not in FULL_RANK or k not in ("deficient", "rank10")]
    cases = []
    for shift, letter in enumerate("dszc"):
        for index, kind in enumerate(kinds):
            large = machine.REAL_GPU and (letter == "d" or index % 3 == shift - 1)
            cases.append(f"{letter}:{family}:{kind}:{SIZES[family][large]}:{index + shift}")
    lapack.residuals(run, cases).assert_offloaded(*lapack.typed("sdcz", FAMILIES[family]))


@pytest.mark.parametrize("letter", "sdcz")
def test_options_and_edges(run, letter):
    problems = [("plain", 80 + turn) for turn in range(12)]
    problems += [("plain", 1), ("plain", 3), ("tiny", 80), ("huge", 80)]
    cases = [
        f"{letter}:{family}:{kind}:{size}:{turn}"
        for family in FAMILIES
        for turn, (kind, size) in enumerate(problems)
    ]
    lapack.residuals(run, cases, sanitized=True).assert_offloaded(*lapack.typed(letter, NAMES))


def test_64_bit_integers(run):
    cases = [
        f"{t}:{family}:plain:80:{turn}" for t in "sdcz" for family in FAMILIES for turn in (0, 1)
    ]
    lapack.residuals(run, cases, bits=64).assert_offloaded(*lapack.typed("sdcz", NAMES))


@pytest.mark.parametrize(
    ("test", "bits", "names"),
    [
        ("invalid", 32, NAMES),
        ("invalid", 64, NAMES),
        ("workspace", 32, TAKE_WORKSPACE),
        ("nonfinite", 32, NAMES),
        ("singular", 32, CAN_BE_SINGULAR),
    ],
    ids=["invalid", "invalid64", "workspace", "nonfinite", "singular"],
)
def test_forwarded(run, test, bits, names):
    result = lapack.run_script(run, "lapack_forwarded.py", bits, test, 77, *names, timeout=60)
    lapack.fail_briefly(result.stdout.splitlines())
    assert {row["routine"] for row in result.report} >= set(lapack.typed("sdcz", names))


def test_columns_in_unlike_units_stay_on_the_gpu(run):
    lapack.residuals(run, [f"{letter}:units:plain:90:0" for letter in "sdcz"])


def test_an_interval_that_ends_on_an_eigenvalue_has_the_cpus_count(run):
    lapack.residuals(run, [f"{letter}:ties:plain:90:0" for letter in "sdcz"])


def test_triangles_that_geqrt_did_not_make_go_to_the_cpu(run):
    lapack.residuals(run, [f"{letter}:foreign_triangles:plain:60:0" for letter in "sdcz"])


def test_the_cpu_decides_a_rank_that_no_tolerance_guards(run):
    lapack.residuals(run, [f"{letter}:no_tolerance:plain:200:0" for letter in "sdcz"])


def test_gehrd_loses_no_column_to_underflow(run):
    lapack.residuals(run, [f"{letter}:faint_column:plain:40:0" for letter in "sdcz"])


def test_a_sylvester_equation_that_needs_care_has_the_cpus_answer(run):
    lapack.residuals(run, [f"{letter}:hard_sylvester:plain:40:0" for letter in "sdcz"])


def test_a_sylvester_equation_of_several_tiles(run):
    cases = ["z:sylvester:plain:400:3", "d:sylvester:plain:650:4", "s:sylvester:plain:650:2"]
    lapack.residuals(run, cases).assert_offloaded("ztrsyl", "dtrsyl", "strsyl")
