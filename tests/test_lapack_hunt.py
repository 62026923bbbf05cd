"""Structured matrices through every LAPACK routine: no error is over 30 times the CPU's, or 30 eps.

On a real GPU the sizes are from 300 to 3000. With -s, each test prints a count of its routes and
its worst error. LIFTBLAS_TEST_SEED draws other cases.
"""

import json
import os
import random
from collections import Counter

import pytest
from hosts.lapack_structures import KINDS

import lapack
import machine

FACTOR = 30
SEED = os.environ.get("LIFTBLAS_TEST_SEED", "1")

# family: (the largest size, the routines that it must offload)
FAMILIES = {
    "nonsymmetric": (1000, "geev geevx"),
    "pairs": (400, "ggev"),
    "schur": (700, "gehrd orghr trsyl"),
    "pivoted": (1500, "pstrf geqp3 geqrt gelsy"),
    "indefinite": (1500, "sytrf sysv sytrs sytri sycon"),
    "iterations": (600, "syev sygv gesvd"),
    "svd": (1500, "gesdd"),
    "symmetric": (2000, "syevd syevr"),
    "least_squares": (1500, "gels gelsd"),
    "generalized": (2000, "sygvd"),
    "qr": (3000, "geqrf orgqr ormqr"),
    "cholesky": (3000, "potrf posv potrs potri lauum pocon trtrs trtri trcon"),
    "lu": (3000, "getrf gesv getrs getri gecon"),
}
LARGEST = ["symmetric:zero_columns", "symmetric:falling_columns", "svd:units", "generalized:kernel"]


def hunt(run, cases, **options):
    """Returns the calls."""
    result = lapack.run_script(run, "lapack_hunt.py", *cases, timeout=800, **options)
    calls = [json.loads(line) for line in result.stdout.splitlines()]
    errors = [
        (ours / max(theirs, 1), f"{c['case']} {c['call']}: {what} {ours:.3g} eps for {theirs:.3g}")
        for c in calls
        for what, (ours, theirs) in c["errors"].items()
        if theirs == theirs  # the CPU's own result may be NaN
    ]
    declined = [f"{c['case']} {c['call']}" for c in calls if c["route"] == "inaccurate"]
    routes = dict(Counter(call["route"] for call in calls))
    print(f"\n{routes}; worst {max(errors)[0]:.1f}: {max(errors)[1]}", *declined, sep="\n")
    lapack.fail_briefly(
        [text for ratio, text in errors if not ratio <= FACTOR] + result.stderr.splitlines()
    )
    assert calls[-1]["route"] == "gpu", "the card was lost"
    return calls


@pytest.mark.parametrize("letter", "zcds")
@pytest.mark.parametrize("family", FAMILIES)
def test_each_structure(run, family, letter):
    largest, names = FAMILIES[family]
    draw, cases = random.Random(SEED + family + letter), []
    for kind in KINDS:
        size = (
            300 * (largest / 300) ** draw.random() ** 5
            if machine.REAL_GPU
            else draw.randint(76, 100)
        )
        cases.append(f"{letter}:{family}:{kind}:{int(size)}:{draw.getrandbits(30)}")
    calls = hunt(run, cases, OPENBLAS_NUM_THREADS=1)

    offloaded = Counter(call["routine"] for call in calls if call["route"] == "gpu")
    assert all(offloaded[name] >= 10 for name in lapack.typed(letter, names.split())), offloaded
    assert not {"failed", "no_gpu", "no_memory"} & {call["route"] for call in calls}

    # In single precision these columns are past the rank threshold, where the CPU decides. And
    # cuSOLVER's balancing of them leaves ggev a larger residual than the CPU's.
    delicate = ("gelsd", "gelsy", "pstrf", "ggev")
    ordinary = [c for c in calls if ":units:" in c["case"] and c["routine"][1:] not in delicate]
    assert all(call["route"] == "gpu" for call in ordinary), ordinary


def test_ggev_hides_no_poor_vector_among_good_ones(run):
    """The mean of these residuals is small, and the largest over 30 times the CPU's."""
    cases = [f"s:pairs:units:100:{seed}" for seed in (8, 13, 38)]
    calls = hunt(run, [*cases, "s:pairs:dense:100:1"], OPENBLAS_NUM_THREADS=1)
    assert calls[len(cases)]["route"] == "gpu"


@pytest.mark.real_gpu
@pytest.mark.parametrize("case", LARGEST)
def test_the_largest_size(run, case):
    calls = hunt(run, [f"d:{case}:3000:{SEED}"], OPENBLAS_NUM_THREADS=4)
    assert {call["route"] for call in calls} == {"gpu"}
