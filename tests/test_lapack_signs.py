"""Signs, phases and the order of eigenvalues do not depend on the side that ran a call."""

import numpy as np
import pytest

import lapack
import machine

SIZE = 400 if machine.REAL_GPU else 130
SPECTRAL = lapack.typed("dz", ["syev", "syevd", "syevr", "sygvd", "gesvd", "gesdd", "geev"])


def results(run, size=SIZE, **options):
    file = run.cwd / "results.npz"
    command = [
        *machine.python(module="scipy"),
        machine.HOST_SCRIPTS / "lapack_signs.py",
        file,
        size,
    ]
    result = run(command, **{"OPENBLAS_NUM_THREADS": 1} | options)
    with np.load(file) as arrays:
        return result, dict(arrays)


@pytest.mark.parametrize("reason", ["no_memory", "default"])
def test_both_sides_agree(run, reason):
    """By default the first calls stay on the CPU for the start-up, and later ones may go."""
    result, on_gpu = results(run, route="gpu")
    result.assert_offloaded(*SPECTRAL)
    result, other = results(
        run, **{"route": "gpu", "gpu_memory": "16K"} if reason == "no_memory" else {}
    )
    assert result.reasons()["startup" if reason == "default" else reason] > 5
    lapack.fail_briefly(
        [key for key in on_gpu if not np.allclose(on_gpu[key], other[key], 1e-7, 1e-7)]
    )


@pytest.mark.parametrize(
    ("size", "options"),
    [(130, {"gpu": "none"}), (130, {"route": "cpu"}), (130, {"min_size": 200}), (40, {})],
    ids=["no GPU", "route", "min_size", "small"],
)
def test_what_can_only_run_on_the_cpu_is_untouched(run, size, options):
    (result, ours), (_, theirs) = results(run, size, **options), results(run, size, via="plain")
    assert result.total("cpu_calls", "dsyevd") > 0
    lapack.fail_briefly([key for key in ours if not np.array_equal(ours[key], theirs[key])])


def test_a_machine_without_a_driver_is_untouched(run):
    if machine.GPU_PRESENT:
        pytest.skip("needs a machine without a GPU")
    (_, ours), (_, theirs) = results(run, gpu="real"), results(run, via="plain")
    lapack.fail_briefly([key for key in ours if not np.array_equal(ours[key], theirs[key])])


PRCOMP = """
set.seed(1)
x <- matrix(rnorm(900 * 300), 900)
first <- prcomp(x)
for (turn in 1:40) stopifnot(all.equal(prcomp(x)[c("rotation", "x")], first[c("rotation", "x")]))
"""


def test_a_loop_keeps_its_answer_when_the_gpu_takes_over(run):
    result = run([*machine.rscript(), "-e", PRCOMP], OPENBLAS_NUM_THREADS=1)
    result.assert_offloaded("dgesdd")
    assert result.reasons("dgesdd")["startup"] > 0
