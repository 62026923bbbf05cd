"""What crosses the link and how much memory is held, as the stand-in counts it."""

import pytest
from level3 import KIB, MIB, SLOW_CARDS, measure, once_is_enough

pytestmark = once_is_enough

N = 1024
SQUARE = 8 * N * N
TRIANGLE = 8 * N * (N + 1) // 2


def total(stats, counter):
    return sum(device[counter] for device in stats["devices"])


@pytest.mark.parametrize("flags", ["LUNNN", "LUTNN", "LUNTN"])
@pytest.mark.parametrize("beta", [0, 1])
def test_gemm_sends_each_operand_once_and_c_only_if_it_is_read(run, flags, beta):
    m, n, k = 700, 1100, 900
    stats = measure(run, f"dgemm {flags} {m} {n} {k} {beta}")
    assert total(stats, "bytes_up") == 8 * (m * k + k * n + beta * m * n)
    assert total(stats, "bytes_down") == 8 * m * n


@pytest.mark.parametrize(
    ("problem", "up", "down"),
    [
        ("dsymm LUNNN {} 0", (1, 1), (1, 0)),
        ("dsymm RLNNN {} 1", (2, 1), (1, 0)),
        ("dsyrk LLNNN {} 0", (1, 0), (0, 1)),
        ("dsyrk LUTNN {} 1", (1, 1), (0, 1)),
        ("dsyr2k LUNNN {} 1", (2, 1), (0, 1)),
        ("dtrmm LLNNN {} 0", (1, 1), (1, 0)),
        ("dtrsm RUTNU {} 0", (1, 1), (1, 0)),
    ],
)
def test_a_triangle_moves_as_a_triangle(run, problem, up, down):
    """`up` and `down` count squares and triangles. Copies are rectangles, so a triangle is a
    staircase; it may cover a quarter of the other half."""
    stats = measure(run, problem.format(f"{N} {N} {N}"))
    for counter, (squares, triangles) in (("bytes_up", up), ("bytes_down", down)):
        least = squares * SQUARE + triangles * TRIANGLE
        assert least <= total(stats, counter) <= least + triangles * TRIANGLE // 4


@pytest.mark.parametrize("routine", ["dgemm", "dsymm", "dsyr2k", "dtrmm", "dtrsm"])
@pytest.mark.parametrize("cap", ["2M", "25%"])
def test_gpu_memory_is_a_cap(run, routine, cap):
    problem = f"{routine} LLNNN 600 600 600 1"
    stats = measure(run, problem, gpu_memory=cap, STANDIN_DEVICES="memory=8M")
    assert 0 < total(stats, "peak_bytes") <= 2 * MIB


def test_two_workers_on_one_card_share_its_cap(run):
    stats = measure(run, "dgemm LUNNN 600 600 600 1", gpu_memory="2M", gpus="0,0", tile=256)
    assert 0 < total(stats, "peak_bytes") <= 2 * MIB


@pytest.mark.parametrize("threads", [1, 64])
def test_pinned_memory_is_bounded(run, threads):
    stats = measure(run, "zgemm LUNNN 2000 2000 16 1", threads=threads)
    assert 0 < stats["pinned_bytes"] <= 256 * MIB


def test_buffers_are_kept_between_calls(run):
    once, often = (measure(run, "dgemm LUNNN 300 300 300 1", times) for times in (1, 5))
    assert total(often, "allocations") == total(once, "allocations")
    assert often["pinned_bytes"] == once["pinned_bytes"]


def test_peers_pass_shared_panels_on(run):
    problem = "dgemm LUNNN 256 256 256 0"
    peers = measure(run, problem, tile=256, STANDIN_DEVICES=2)
    strangers = measure(run, problem, tile=256, STANDIN_DEVICES="peer=0;peer=0")
    assert total(peers, "bytes_up") == 2 * 512 * KIB
    assert total(peers, "bytes_peer") > 0
    assert total(strangers, "bytes_up") == total(peers, "bytes_up") + total(peers, "bytes_peer")
    assert total(peers, "bytes_relayed") == total(strangers, "bytes_relayed") == 0


def test_cards_share_the_work_by_their_speed(run):
    stats = measure(run, "dgemm LUNNN 1000 1536 500 0", STANDIN_DEVICES=SLOW_CARDS)
    shares = [device["bytes_down"] / total(stats, "bytes_down") for device in stats["devices"]]
    assert shares == pytest.approx([1 / 6, 3 / 6, 2 / 6], abs=0.05)


@pytest.mark.parametrize(
    ("options", "used"),
    [
        ({}, [1, 1, 1]),
        ({"gpus": "0,2"}, [1, 0, 1]),
        ({"CUDA_VISIBLE_DEVICES": "1"}, [0, 1, 0]),
        ({"CUDA_VISIBLE_DEVICES": "2,0", "gpus": "0"}, [0, 0, 1]),
    ],
)
def test_only_the_chosen_cards_are_touched(run, options, used):
    stats = measure(run, "dgemm LUNNN 300 300 300 0", tile=64, STANDIN_DEVICES=3, **options)
    assert [device["contexts"] for device in stats["devices"]] == used
    assert [int(device["kernels"] > 0) for device in stats["devices"]] == used
