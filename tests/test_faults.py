"""Whatever goes wrong with the GPU, a Level 3 call gives the right result."""

from collections import defaultdict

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


def sweep(run, problem, mode, **options):
    """Fails each call in turn. Returns where the problem ran when nothing failed."""
    step = 13 if machine.sanitizer_runtimes() else 1
    log = run.home / "log"
    result = run(
        [PROGRAMS / "level3_sweep", step, *problem.split()],
        route="gpu",
        log_file=log,
        STANDIN_FAIL_MODE=mode,
        OPENBLAS_NUM_THREADS=1,
        **options,
    )
    said = defaultdict(list)
    for pid, text in MESSAGE.findall(log.read_text()):
        said[pid].append(text)
    children = [said[pid] for pid in result.stdout.split()]
    assert len(children) * step > 30
    for index, lines in enumerate(children):
        warnings = [line for line in lines if not TRACE.fullmatch(line)]
        assert len(warnings) <= 1, f"STANDIN_FAIL={1 + index * step}: {lines}"
    (unharmed,) = children[-1]
    return TRACE.fullmatch(unharmed)[3]


@pytest.mark.parametrize("mode", ["once", "sticky"])
@pytest.mark.parametrize("cards", [1, TWO_CARDS], ids=["one card", "two cards"])
@pytest.mark.parametrize("problem", FAMILIES)
def test_a_failure_of_any_call_is_survived(run, problem, cards, mode):
    # With one thread, every run makes the same calls, so the sweep misses none.
    assert sweep(run, problem, mode, tile=16, threads=1, STANDIN_DEVICES=cards) == "gpu"


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        ("dgemm LUNNN 300 400 8 1", {}),
        ("dsyrk LUNNN 0 400 8 1", {}),
        ("ztrsm LLNNN 24 2000 0 0", {}),
        ("ztrmm LUNNN 200 100 0 0", {}),
        ("dtrsm RUNNN 200 200 0 0", {"gpu_memory": "512K"}),
    ],
)
def test_a_failure_between_the_pieces_of_a_copy_is_survived(run, problem, options):
    assert sweep(run, problem, "sticky", threads=2, **options) == "gpu"


@pytest.mark.parametrize(
    ("problem", "where"),
    [
        ("dgemm LUNNN+ac 9 8 7 1", "gpu"),
        ("dtrsm LUNNN+a 9 8 0 0", "gpu"),
        ("dtrsm LUNNN+c 9 8 0 0", "gpu"),
        ("ztrsm RLNNN+ac 9 8 0 0", "gpu"),
        ("dtrmm LUNNN+c 9 8 0 0", "gpu"),
        ("dgemmt LUNNN+bc 0 8 7 1", "cpu"),
    ],
)
def test_a_passing_failure_is_survived_with_operands_in_gpu_memory(run, problem, where):
    assert sweep(run, problem, "once", threads=1, device_pointers="on") == where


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


@pytest.mark.parametrize("tile", [None, 64])
@pytest.mark.parametrize("cards", ["memory=1G,taken=1G;sms=66", "sms=140;memory=1G,taken=1G"])
def test_a_full_card_leaves_the_call_to_the_other(run, cards, tile):
    assert_all_offloaded(call(run, PRODUCT, times=2, tile=tile, STANDIN_DEVICES=cards))


@pytest.mark.parametrize(
    "options",
    [
        {"warm": "on", "STANDIN_DEVICES": "memory=1024K,taken=960K"},
        {"warm": "on", "gpu_memory": "64K", "STANDIN_DEVICES": 1},
        {"route": "gpu", "gpu_memory": "16K", "STANDIN_DEVICES": 1},
    ],
    ids=["nearly full", "capped", "forced"],
)
def test_a_large_call_is_not_cut_into_crumbs(run, options):
    result = run(machine.multiply(1200, 1200, 1200), OPENBLAS_NUM_THREADS=1, timeout=30, **options)
    assert routes(result) == [("cpu", "no_memory")]


def test_a_repeated_call_keeps_its_plan_and_leaves_room_on_the_card(run):
    """Otherwise its bits would depend on whether the card's memory went back in between."""
    once, thrice = (
        call(run, "dgemm LUNNN 800 800 800 1", times, STANDIN_DEVICES="memory=8M")
        for times in (1, 3)
    )
    assert thrice.total("bytes_up") == 3 * once.total("bytes_up") > 0
    assert thrice.standin[0]["devices"][0]["peak_bytes"] <= 7 << 20


def test_ever_larger_calls_leave_room_on_the_card(run):
    code = "import numpy as np\nfor n in range(500, 1000, 50): np.ones((n, n)) @ np.ones((n, n))"
    result = run([*machine.python(), "-c", code], route="gpu", STANDIN_DEVICES="memory=8M")
    assert_all_offloaded(result)
    assert result.standin[0]["devices"][0]["peak_bytes"] <= 7 << 20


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


@pytest.mark.parametrize("flags", ["LLNNN", "RLNNN", "RUNNU"])
def test_a_failure_in_a_trmm_of_whole_columns_is_survived(run, flags):
    """Only a large one is planned that way."""
    if machine.sanitizer_runtimes():
        pytest.skip("slow under a sanitizer")
    faults = {"STANDIN_FAIL": 3, "STANDIN_FAIL_IN": "trmm", "STANDIN_FAIL_MODE": "sticky"}
    problem = f"strmm {flags} 2048 2050 0 0"
    assert_all_offloaded(call(run, problem))
    assert routes(call(run, problem, **faults)) == [("cpu", "failed")]
