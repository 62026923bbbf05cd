"""Whatever goes wrong with the GPU, a Level 3 call gives the right result."""

from collections import Counter

import pytest
from level3 import PROGRAMS, TWO_CARDS, assert_all_offloaded, call

import machine
from harness import MESSAGE, TRACE

PRODUCT = "dgemm LUNNN 300 300 300 1"

# With tile=16 each has several blocks in every direction. All of them read what they overwrite.
FAMILIES = [
    "dgemm LUNTN 20 24 9 1",
    "ssymm RUNNN 24 20 0 1",
    "dsyrk LLTNN 0 24 9 2",
    "zher2k LUNNN 0 20 6 1",
    "cgemmt LLCNN 0 20 9 1",
    "dtrsm LLNNN 20 18 0 0",
    "ztrsm RLCNU 18 20 0 0",
    "strmm LUTNU 20 18 0 0",
    "dtrmm RUNNN 18 20 0 0",
]


def routes(result):
    return [(call.where, call.reason) for call in result.trace]


@pytest.mark.parametrize("mode", ["once", "sticky"])
@pytest.mark.parametrize("cards", [1, TWO_CARDS], ids=["one card", "two cards"])
@pytest.mark.parametrize("problem", FAMILIES)
def test_a_failure_of_any_call_is_survived(run, problem, cards, mode):
    step = 7 if machine.sanitizer_runtimes() else 1
    log = run.home / "log"
    result = run(
        [PROGRAMS / "level3_sweep", step, *problem.split()],
        route="gpu",
        tile=16,
        log_file=log,
        STANDIN_DEVICES=cards,
        STANDIN_FAIL_MODE=mode,
        OPENBLAS_NUM_THREADS=1,
    )
    nth = {pid: int(number) for number, pid in map(str.split, result.stdout.splitlines())}
    lines = [
        (nth[pid], text, TRACE.fullmatch(text)) for pid, text in MESSAGE.findall(log.read_text())
    ]
    warnings = Counter(number for number, _, traced in lines if not traced)
    assert [line[:2] for line in lines if warnings[line[0]] > 1][:6] == []

    unharmed = max(nth.values())
    assert unharmed > 50
    assert [traced and traced[3] for number, _, traced in lines if number == unharmed] == ["gpu"]


@pytest.mark.parametrize("problem", [PRODUCT, "dtrsm LLNNN 300 300 0 0"])
def test_a_device_lost_midway_is_dropped_with_one_warning(run, problem):
    result = call(
        run,
        problem,
        times=3,
        tile=64,
        STANDIN_FAIL=60,
        STANDIN_FAIL_IN="gemm",
        STANDIN_FAIL_MODE="sticky",
    )
    assert routes(result) == [("cpu", "failed"), ("cpu", "no_gpu"), ("cpu", "no_gpu")]
    assert len(result.warnings) == 1


def test_the_other_card_carries_on(run):
    result = call(
        run,
        PRODUCT,
        times=2,
        tile=64,
        STANDIN_DEVICES=2,
        STANDIN_FAIL=60,
        STANDIN_FAIL_IN="gemm",
        STANDIN_FAIL_MODE="sticky",
    )
    assert result.trace[1].where == "gpu"
    assert len(result.warnings) == 1


def test_a_refused_allocation_does_not_cost_the_gpu(run):
    result = call(run, PRODUCT, times=2, STANDIN_FAIL=1, STANDIN_FAIL_IN="cuMemAlloc")
    assert result.trace[1].where == "gpu"


@pytest.mark.parametrize("function", ["cuMemAlloc", "cuMemHostRegister"])
def test_the_cpu_takes_over_when_no_memory_is_to_be_had(run, function):
    result = call(
        run, PRODUCT, times=2, STANDIN_FAIL=1, STANDIN_FAIL_IN=function, STANDIN_FAIL_MODE="onward"
    )
    assert result.calls(where="gpu") == []
    assert result.trace[0].reason == "no_memory"
    assert len(result.warnings) <= 1


def test_a_card_that_others_have_filled(run):
    result = call(run, PRODUCT, STANDIN_DEVICES="memory=1G,taken=1G")
    assert routes(result) == [("cpu", "no_memory")]


@pytest.mark.parametrize("routine", ["dgemm", "dsymm", "dsyrk", "dsyr2k", "dtrmm", "dtrsm"])
@pytest.mark.parametrize("card", ["memory=4M", "memory=1G,taken=1020M"])
def test_operands_larger_than_the_free_memory_run_on_the_gpu(run, routine, card):
    assert_all_offloaded(call(run, f"{routine} LLNNN 800 800 800 1", STANDIN_DEVICES=card))


@pytest.mark.parametrize(
    "options",
    [
        {"gpu": "none"},
        {"STANDIN_DEVICES": 0},
        {"STANDIN_DEVICES": 1, "CUDA_VISIBLE_DEVICES": ""},
        {"STANDIN_DRIVER": 11080},
        {"STANDIN_DEVICES": "cc=35"},
        {"STANDIN_FAIL": 1, "STANDIN_FAIL_IN": "cuInit"},
    ],
    ids=["no driver", "no card", "no visible card", "old driver", "old card", "broken driver"],
)
def test_without_a_usable_gpu(run, options):
    result = call(run, PRODUCT, times=2, **options)
    assert [call.where for call in result.trace] == ["cpu", "cpu"]
    assert result.trace[1].reason == "no_gpu"
    assert len(result.warnings) <= 1


@pytest.mark.parametrize(
    "options",
    [{"STANDIN_DRIVER": 12040}, {"STANDIN_DEVICES": "cc=70"}],
    ids=["CUDA 12 driver", "card that CUDA 13 dropped"],
)
def test_cublas_12_serves_older_machines(run, options):
    assert_all_offloaded(call(run, PRODUCT, **options))
