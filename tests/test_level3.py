"""Every Level 3 routine gives the right result on the GPU, and writes nothing else."""

import re

import pytest
from level3 import (
    PROGRAMS,
    SLOW_CARDS,
    THREE_CARDS,
    TWO_CARDS,
    assert_all_offloaded,
    once_is_enough,
    properties,
)

import machine

# Each has sizes that make it split its problems.
SETUPS = {
    "whole": {"size": 200},
    "tiles": {"size": 70, "tile": 24},
    "little memory": {"size": 300, "gpu_memory": "1M"},
    "one card twice": {"size": 90, "tile": 32, "gpus": "0,0"},
    "tensor cores": {"size": 300, "tensor_cores": "always"},
    "two cards": {"size": 90, "tile": 32, "STANDIN_DEVICES": TWO_CARDS},
    "three cards": {"size": 120, "tile": 48, "STANDIN_DEVICES": THREE_CARDS},
    "planned shares": {"size": 300, "STANDIN_DEVICES": SLOW_CARDS},
}


def offloaded(run, test, **options):
    """Runs a test with every call on the GPU, and returns the digest of the results."""
    result, _, digest = properties(run, test, route="gpu", **options)
    assert_all_offloaded(result)
    if "gpus" in options or "STANDIN_DEVICES" in options:
        assert any(re.search("cards=[23]", call.extra) for call in result.trace)
    return digest


@pytest.mark.parametrize("tile", [None, 16])
def test_every_flag_in_every_interface(run, tile):
    offloaded(run, "apart", size=40, tile=tile)


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("layout", ["apart", "aliased", "fenced"])
def test_random_problems(run, layout, setup):
    offloaded(run, layout, cases=6, seed=list(SETUPS).index(setup), **SETUPS[setup])


@pytest.mark.parametrize("setup", ["whole", "tiles", "two cards"])
def test_columns_past_element_two_to_the_31(run, setup):
    offloaded(run, "far_apart", cases=3, **SETUPS[setup])


@pytest.mark.parametrize(
    ("letter", "layout", "options"),
    [
        ("s", "apart", {}),
        ("d", "aliased", {}),
        ("c", "fenced", {"gpus": "0,0", "tile": 2048}),
        ("z", "apart", {"gpu_memory": "32M"}),
    ],
)
def test_sizes_that_fill_the_pipeline(run, letter, layout, options):
    size = 3000 if machine.REAL_GPU else 1200
    offloaded(run, layout, types=letter, cases=1, size=size, **options)


@once_is_enough
@pytest.mark.parametrize("setup", SETUPS)
def test_the_order_of_queued_work_changes_no_bit(run, setup):
    options = {"cases": 2, "seed": 7} | SETUPS[setup]
    assert len({offloaded(run, "apart", STANDIN_SEED=seed, **options) for seed in (1, 2, 3)}) == 1


def test_the_number_of_threads_changes_no_bit(run):
    options = {"cases": 2} | SETUPS["one card twice"]
    assert len({offloaded(run, "apart", threads=threads, **options) for threads in (1, 5)}) == 1


def test_nothing_to_multiply_stays_on_the_cpu(run):
    result, calls, _ = properties(run, "degenerate", route="gpu")
    assert result.warnings == []
    assert [(call.where, call.reason) for call in result.trace] == [("cpu", "empty")] * calls


def test_invalid_arguments_reach_the_programs_xerbla(run):
    plain = run([PROGRAMS / "level3_invalid"], via="plain")
    lifted = run([PROGRAMS / "level3_invalid"], route="gpu")
    assert lifted.stdout == plain.stdout
    assert [call.reason for call in lifted.trace] == ["invalid"] * plain.stdout.count("xerbla")


@pytest.mark.parametrize("test", ["on_device", "aliased_on_device"])
@pytest.mark.parametrize("size", [3, 150])
def test_operands_in_gpu_memory(run, test, size):
    result, _, _ = properties(run, test, cases=8, size=size, device_pointers="on")
    assert result.warnings == []
    assert {call.reason for call in result.calls(where="gpu")} == {"device_pointers"}
    # cuBLAS has no gemmt that could work in the program's own memory.
    assert [call for call in result.calls(where="cpu") if "gemmt" not in call.routine] == []


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"size": 200, "gpu_memory": "256K"}, "no_memory"),
        ({"cards": 3, "STANDIN_DEVICES": THREE_CARDS}, "option"),
    ],
    ids=["no room for the host operands", "operands on several cards"],
)
def test_gpu_memory_that_one_card_cannot_work_on_is_fetched(run, options, reason):
    result, _, _ = properties(run, "on_device", cases=4, device_pointers="on", **options)
    assert result.warnings == []
    assert {"device_pointers", reason} <= {call.reason for call in result.trace}


@pytest.mark.parametrize(
    "options",
    [{"route": "cpu"}, {"min_size": 1000}, {"gpus": 0, "cards": 2, "STANDIN_DEVICES": TWO_CARDS}],
    ids=["route", "min_size", "unlisted card"],
)
def test_no_setting_hands_gpu_memory_to_the_cpu(run, options):
    result, _, _ = properties(run, "on_device", cases=3, device_pointers="on", **options)
    assert result.warnings == []


def test_gpu_memory_is_fetched_if_cublas_would_drop_digits(run):
    options = {"device_pointers": "on", "NVIDIA_TF32_OVERRIDE": 1}
    result, _, _ = properties(run, "on_device", cases=3, **options)
    single = [call for call in result.trace if call.routine[0] in "sc"]
    assert {(call.where, call.reason) for call in single} == {("cpu", "precision")}


def test_nothing_to_multiply_in_gpu_memory(run):
    result, _, _ = properties(run, "degenerate_on_device", cases=20, device_pointers="on")
    assert result.warnings == []


def test_host_operands_are_routed_as_usual_under_device_pointers(run):
    result, _, _ = properties(run, "apart", cases=2, size=8, device_pointers="on")
    assert result.calls(where="gpu") == []
