"""Each check of the card's results can fail, and the caller then gets a right result all the same.

The stand-in's solver_faults.c has the faults. The scripts in hosts/ check what the caller gets.
"""

import pytest

import lapack

# cuSOLVER's function, the fault, the family and kind of matrix, and the routines that must notice
UNMENDED = [
    ("getrf", "vectors", "lu:plain", "getrf gesv"),
    ("getrf", "pivot", "lu:plain", "getrf gesv"),
    ("getrf", "no_pivot", "lu:plain", "getrf gesv"),
    ("getrs", "vectors", "lu:plain", "gesv getrs getri"),
    ("potrf", "vectors", "cholesky:plain", "potrf posv"),
    ("potrf", "vectors", "sygv:plain", "sygv sygvd"),
    ("geqrf", "vectors", "qr:plain", "geqrf"),
    ("geqrf", "values", "gels:plain", "gels"),
    ("geqrf", "vectors", "blocked_qr:plain", "geqrt"),
    ("geqrf", "values", "pivoted_qr:plain", "geqp3"),
    ("geqrf", "values", "gelsy:plain", "gelsy"),
    ("syevd", "values", "partial:plain", "syevx sygvx"),
    ("syevd", "values", "syev:plain", "syev syevd syevr"),
    ("syevd", "values", "sygv:plain", "sygv sygvd"),
    ("gesvd", "values", "svd:plain", "gesvd gesdd"),
    ("gesvd", "order", "svd:plain", "gesvd gesdd"),
    ("gesvd", "vectors", "gelsd:plain", "gelsd"),
    ("geev", "values", "geev:plain", "geev geevx"),
    ("geev", "vectors", "ggev:plain", "ggev"),
]

# These spare some calls: those that want no vectors, or in which the spoilt element is negligible.
PARTIAL = [
    ("geqrf", "length", "qr:rank10", "geqrf"),
    ("trd", "values", "syev:scaled", "syevd syevr"),
    ("syevd", "vectors", "syev:plain", "syev syevd syevr"),
    ("syevd", "length", "syev:deficient", "syev syevd syevr"),
    ("trd", "vectors", "syev:scaled", "syevd syevr"),
    ("gesvd", "vectors", "svd:plain", "gesvd gesdd"),
    ("gesvd", "length", "svd:rank10", "gesvd gesdd"),
    ("geev", "vectors", "geev:plain", "geev geevx"),
]

# The last is how many of the function's calls one of ours makes.
MENDED = [
    ("syevd", "values", "syev:plain", 2),
    ("syevd", "info", "syev:plain", 2),
    ("syevd", "order", "syev:plain", 1),
    ("geev", "values", "geev:plain", 2),
    ("gesvdp", "values", "svd:plain", 1),
    ("gesvdp", "vectors", "svd:plain", 1),
    ("gesvdp", "order", "svd:plain", 1),
    ("gesvdp", "length", "gelsd:plain", 1),
]


def spoilt(run, letter, function, fault, problem, **options):
    cases = [f"{letter}:{problem}:80:{turn}" for turn in range(6)]
    faults = {"STANDIN_SOLVER_FAULT": fault, "STANDIN_SOLVER_FAULTY": function}
    return lapack.residuals(run, cases, sanitized=True, **faults, **options)


@pytest.mark.parametrize("letter", "sz")
@pytest.mark.parametrize("row", UNMENDED + PARTIAL, ids=lambda row: "-".join(row[:3]))
def test_the_cpu_replaces_a_wrong_result(run, letter, row):
    result = spoilt(run, letter, *row[:3], EXCUSED="inaccurate")
    for routine in lapack.typed(letter, row[3].split()):
        assert result.reasons(routine)["inaccurate"] > 0, routine
        assert row in PARTIAL or result.total("gpu_calls", routine) == 0, routine


@pytest.mark.parametrize("letter", "dc")
@pytest.mark.parametrize("row", MENDED, ids=lambda row: "-".join(row[:3]))
def test_another_way_on_the_card_replaces_it(run, letter, row):
    result = spoilt(run, letter, *row[:3], STANDIN_SOLVER_EVERY=row[3])
    assert result.total("gpu_calls") >= 6
    assert not {"inaccurate", "info"} & set(result.reasons())


WRONG_OPERANDS = {
    "a": "getrf gesv potrf posv geqrf gels gelsd syev syevd syevr sygv sygvd",
    "kernel": "sytrf sysv pstrf gehrd trsyl",
    "b": "getrs getri gesv",
    "values": "geqrf syev syevd geev geevx",
    "u": "gelsd gesvd gesdd",
    "v": "gesvd gesdd geev geevx",
}


@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize("operand", WRONG_OPERANDS)
def test_one_wrong_element_of_any_operand_is_noticed(run, operand, letter):
    names = WRONG_OPERANDS[operand].split()
    cases = lapack.cases_for(letter, names, 80)
    result = lapack.residuals(run, cases, STANDIN_WRONG_IN=operand, EXCUSED="inaccurate info")
    for routine in lapack.typed(letter, names):
        assert result.reasons(routine)["inaccurate"] > 0, routine
