"""LAPACK in real programs, through the functions that their users call."""

import sys

import pytest

import lapack
import machine
from lapack import typed

SIZE = 400 if machine.REAL_GPU else 100

OCTAVE = "getrf getrs getri potrf potrs potri trtrs trtri geqrf orgqr gelsd syev sygv geevx gesvd"
OCTAVE += " trcon geqp3 gehrd orghr trsyl ggev"
R = "dgesv zgesv dgetrf dpotrf dpotri dormqr zunmqr dsyevr zheev dgeev zgeev dgesdd zgesdd"
R += " dgeqp3 zgeqp3 dpstrf"
NUMPY = "gesv potrf geqrf orgqr gelsd syevd geev gesdd"
SCIPY = "getrf getrs getri potrf potrs trtrs geqrf orgqr gelsd syevr sygvd geev gesdd"
SCIPY += " sygvx ggev geqp3 gelsy gehrd orghr trsyl"


def python(flavour, package, letters, names):
    script, routines = ["lapack_everyday.py", SIZE, package], typed(letters, names.split())
    routines += ["ssytrf", "dsytrf", "chetrf", "zhetrf"] * (package == "scipy")
    return lambda: machine.python(flavour, package), script, routines


# name: (the host's command, its script with arguments, the routines that it must reach)
HOSTS = {
    "octave": (machine.octave, ["lapack_everyday.m", SIZE], typed("sdcz", OCTAVE.split())),
    "r": (machine.rscript, ["lapack_everyday.R", SIZE], R.split()),
    # NumPy computes in double precision, whatever it is given.
    "numpy-debian": python("debian", "numpy", "dz", NUMPY),
    "numpy-1": python("pip1", "numpy", "dz", NUMPY),
    "numpy-2": python("pip", "numpy", "dz", NUMPY),
    "scipy-debian": python("debian", "scipy", "sdcz", SCIPY),
    "scipy": python("pip", "scipy", "sdcz", SCIPY),
}


@pytest.mark.parametrize("name", HOSTS)
def test_everyday_functions_are_right_and_offloaded(run, name):
    command, (script, *arguments), routines = HOSTS[name]
    command = [*command(), machine.HOST_SCRIPTS / script, *arguments]
    result = run(command, via="launcher", route="gpu", **lapack.THREADS)
    assert result.stdout.endswith("right\n")
    declined = [str(call) for call in result.calls(where="cpu") if call.reason != "query"]
    lapack.fail_briefly(lapack.not_offloaded(result, routines) + declined)


def test_octave_finds_the_rank_that_the_cpu_finds(run):
    command = [*machine.script("lapack_rank.m"), SIZE]
    result, plain = run(command, **lapack.forced()), run(command, via="plain", **lapack.THREADS)
    result.assert_offloaded("dgesvd")
    assert {call.reason for call in result.calls("dgesvd", "cpu")} == {"query"}

    eps = sys.float_info.epsilon
    ours, theirs = ([line.split() for line in r.stdout.splitlines()] for r in (result, plain))
    assert len(ours) == 6
    for (name, *found), (_, *expected) in zip(ours, theirs, strict=True):
        assert found[:2] == expected[:2], f"rank and nullity of {name}"
        pinv, reciprocal_cond, null_residual = map(float, found[2:])
        # Each side may move a singular value by a few eps, and pinv divides by the smallest kept.
        assert pinv == pytest.approx(float(expected[2]), rel=SIZE * eps * max(pinv, 30)), name
        assert reciprocal_cond == pytest.approx(float(expected[3]), abs=4 * eps), name
        assert null_residual < SIZE * eps, name


def test_condition_estimates_are_the_cpus(run):
    command = [*machine.script("lapack_condition.py"), 1, 2, 7, 1500 if machine.REAL_GPU else 150]
    result = run(command, **lapack.forced(lapack.CONDITION))
    expected = [float(word) for word in run(command, via="plain").stdout.split()]
    assert [float(word) for word in result.stdout.split()] == pytest.approx(expected, rel=1e-4)
    assert len(result.calls(where="gpu")) == len(expected) == 128
