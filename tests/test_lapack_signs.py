"""Signs, phases and the order of eigenvalues do not depend on the side that ran a call."""

import numpy as np
import pytest

import lapack
import machine

SIZE = 400 if machine.REAL_GPU else 130
SPECTRAL = lapack.typed("dz", ["syev", "syevd", "syevr", "sygvd", "gesvd", "gesdd", "geev"])
SPECTRAL += lapack.typed("dz", ["syevx", "sygvx", "ggev"])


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


def agree(x, y):
    """Close values leave single vectors few digits. One of the other sign is 2 away."""
    if x.dtype == np.complex64 and x.ndim == 2:
        return np.linalg.norm(x - y, axis=0).max() < 0.5
    tolerance = 1e-4 if x.dtype == np.complex64 else 1e-7
    return np.allclose(x, y, tolerance, tolerance)


@pytest.mark.parametrize("reason", ["no_memory", "default"])
def test_both_sides_agree(run, reason):
    """By default the first calls stay on the CPU for the start-up, and later ones may go."""
    result, on_gpu = results(run, route="gpu")
    result.assert_offloaded(*SPECTRAL)
    result, other = results(
        run, **{"route": "gpu", "gpu_memory": "16K"} if reason == "no_memory" else {}
    )
    assert result.reasons()["startup" if reason == "default" else reason] > 5
    lapack.fail_briefly([key for key in on_gpu if not agree(on_gpu[key], other[key])])


@pytest.mark.parametrize(
    ("size", "options"),
    [(130, {"gpu": "none"}), (130, {"route": "cpu"}), (130, {"min_size": 500}), (40, {})],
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


SCHUR = """
import hashlib, numpy, scipy.linalg
a = numpy.random.default_rng(1).standard_normal((200, 200))
scipy.linalg.hessenberg(a)
print(hashlib.sha1(scipy.linalg.schur(a)[0].tobytes()).hexdigest())
"""


def test_a_schur_form_keeps_the_cpus_order(run):
    """The reduction's last bits would change it."""
    command = [*machine.python(module="scipy"), "-c", SCHUR]
    result = run(command, **lapack.forced(lapack.FAMILIES["hessenberg"]))
    assert result.total("gpu_calls", "dgehrd") == result.total("gpu_calls", "dorghr") == 1
    assert result.stdout == run(command, via="plain", **lapack.THREADS).stdout
