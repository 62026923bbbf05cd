"""Octave's own tests of its linear algebra, with LAPACK sent to the GPU."""

import re

import pytest

import lapack
import machine

# Octave's test files, and the routines that they must reach.
SUITES = {
    "chol.cc-tst det.cc-tst inv.cc-tst lu.cc-tst rcond.cc-tst": "dgetrf sgetri zpotrf dpotri",
    "qr.cc-tst linsolve.m expm.m": "dgeqrf sorgqr zungqr dgetrs dtrtrs",
    "eig.cc-tst": "dsyev dsygv zhegv",
    "svd.cc-tst pinv.cc-tst rank.m null.m orth.m cond.m": "sgesvd dgesvd zgesdd",
}


def failures(output):
    """The text of each block that failed, with Octave's complaint."""
    blocks = re.findall(r"(?ms)^\*{5} (.*?)^!{5} (.*?)(?=^\*{5} |^ran |\Z)", output)
    return {code: " ".join(complaint.split()) for code, complaint in blocks}


@pytest.mark.parametrize("files", SUITES, ids=lambda files: files.split(".")[0])
def test_nothing_fails_that_passes_on_the_cpu(run, files):
    command = [*machine.script("lapack_suite.m"), *files.split()]
    result = run(command, log="warn", **lapack.forced())
    assert re.findall(r"(?m)^ran [1-9]\d* of (\S+)$", result.stdout) == files.split()

    found = failures(result.stdout)
    known = failures(run(command, via="plain", **lapack.THREADS).stdout) if found else {}
    lapack.fail_briefly(
        lapack.not_offloaded(result, SUITES[files].split())
        + [f"{' '.join(code.split())[:90]} => {found[code]}" for code in found if code not in known]
    )
