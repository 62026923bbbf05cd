"""Ranks of a parallel job spread over the cards, and share a card fairly."""

import re

import pytest

import machine

# The variables that hold a rank's place on its node, and the number of ranks there.
LAUNCHERS = {
    "openmpi": ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    "mpich": ("MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    "mvapich": ("MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"),
    "pals": ("PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"),
    "slurm": ("SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"),
}
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_plm_rsh_agent": "false",  # one machine needs no ssh
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_mpi_yield_when_idle": 1,
    "OPENBLAS_NUM_THREADS": 1,
}


def cards_used(stats):
    used = [i for i, device in enumerate(stats["devices"]) if device["kernels"]]
    assert used == [i for i, device in enumerate(stats["devices"]) if device["contexts"]]
    return used


def run_rank(run, launcher, rank, ranks=8, shape=(), **options):
    variables = dict(zip(LAUNCHERS[launcher], (rank, ranks), strict=True))
    options = {"route": "gpu", "tile": 64, "STANDIN_DEVICES": 4} | variables | options
    result = run(machine.multiply(*shape), **options)
    result.assert_offloaded("dgemm")
    return result.standin[0]


def mpirun(run, ranks, command, **options):
    launch = [machine.host("mpirun.openmpi"), "--oversubscribe", "-n", ranks, machine.LAUNCHER]
    return run([*launch, *command], via="plain", log="warn", **OPEN_MPI, **options)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_eight_ranks_spread_over_four_cards(run, launcher):
    used = [cards_used(run_rank(run, launcher, rank)) for rank in range(8)]
    assert sorted(used) == [[0], [0], [1], [1], [2], [2], [3], [3]]


@pytest.mark.parametrize("choice", [{"gpus": 2}, {"CUDA_VISIBLE_DEVICES": 2}])
def test_a_card_that_the_user_chose_wins(run, choice):
    assert cards_used(run_rank(run, "openmpi", 1, **choice)) == [2]


@pytest.mark.parametrize("rank", ["", "two", "-3", "9" * 30])
def test_a_rank_that_makes_no_sense_is_harmless(run, rank):
    assert cards_used(run_rank(run, "slurm", rank))


def peak_bytes(run, launcher, ranks, **options):
    """Of the first rank, on a card of 512 MiB."""
    options |= {"tile": None, "STANDIN_DEVICES": "memory=512M"}
    return run_rank(run, launcher, 0, ranks, (3500, 3500, 32), **options)["devices"][0][
        "peak_bytes"
    ]


@pytest.mark.parametrize("launcher", LAUNCHERS)
@pytest.mark.parametrize("gpus", [None, 0])
def test_a_rank_takes_only_its_share_of_a_card(run, launcher, gpus):
    shared, alone = (peak_bytes(run, launcher, ranks, gpus=gpus) for ranks in (8, 1))
    assert shared <= (512 << 20) / 8 < alone


def test_each_slurm_node_has_its_own_count(run):
    peaks = [
        peak_bytes(run, "slurm", "8,1(x2),16(x10),1", SLURM_NODEID=n) for n in (0, 2, 3, 12, 13)
    ]
    eight, one, sixteen = (peak_bytes(run, "openmpi", ranks) for ranks in (8, 1, 16))
    assert peaks == [eight, one, sixteen, sixteen, one]
    assert sixteen < eight < one


@pytest.mark.parametrize("counts", ["", ",", "2", "2(x", "2(x0),(", f"2(x{'9' * 30})"])
def test_counts_that_make_no_sense_are_harmless(run, counts):
    assert cards_used(run_rank(run, "slurm", 1, counts, SLURM_NODEID=5)) == [1]


@pytest.mark.parametrize("launcher", [name for name in LAUNCHERS if name != "slurm"])
def test_an_mpi_launcher_comes_before_slurm(run, launcher):
    daemon = {"SLURM_LOCALID": 0, "SLURM_STEP_TASKS_PER_NODE": "1(x2)"}
    assert cards_used(run_rank(run, launcher, 3, **daemon)) == [3]


def test_eight_real_ranks_on_one_gpu(run):
    result = mpirun(run, 8, machine.multiply(count=5), route="gpu", gpus=0)
    assert result.warnings == []
    assert [row["gpu_calls"] for row in result.report] == [5] * 8


# Without refinement, in which Debian's ScaLAPACK passes pdgetrs an invalid flag and hangs, also
# without liftblas.
LU_INPUT = """'LU factorization'
'liftblas'
'LU.out'
6        to stdout
2        sizes
150 97   M
150 97   N
1        block sizes
16       NB
1        counts of right-hand sides
9        NRHS
1        their block sizes
4        NBRHS
2        grids
2 1      P
2 4      Q
1.0      threshold
F        test condition estimates and refinement
"""


@pytest.mark.parametrize("gpu", ["standin", pytest.param("real", marks=pytest.mark.real_gpu)])
def test_scalapack(run, gpu):
    tester = machine.system_file("scalapack/openmpi-tests/xdlu")
    (run.cwd / "LU.dat").write_text(LU_INPUT)
    result = mpirun(run, 4, [tester], route="gpu", gpu=gpu, STANDIN_DEVICES=4)

    assert re.search(r"\b4 tests completed and passed", result.stdout), result.stdout
    assert re.search(r"\b0 tests completed and failed", result.stdout), result.stdout
    result.assert_offloaded("dgemm", "dtrsm")
    assert len({row["pid"] for row in result.report if row["gpu_calls"]}) == 4
    if gpu == "standin":
        assert sorted(map(cards_used, result.standin)) == [[0], [1], [2], [3]]
