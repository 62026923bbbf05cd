"""Octave's own tests of its linear algebra, with LAPACK sent to the GPU."""

import re

import pytest

import lapack
import machine

# Octave's test files, and the routines that they must reach. Its symmetric eigenproblems are 2 x 2.
SUITES = {
    "chol.cc-tst det.cc-tst inv.cc-tst lu.cc-tst rcond.cc-tst": "dgetrf sgetri zpotrf dpotri",
    "qr.cc-tst linsolve.m expm.m": "dgeqrf sorgqr zungqr dgetrs dtrtrs",
    "eig.cc-tst": "dsygv zhegv",
    "svd.cc-tst pinv.cc-tst rank.m null.m orth.m cond.m": "sgesvd dgesvd",
}

# A known failure with cuSOLVER: this wants a complex 4 x 4 Cholesky factor to reproduce entries of
# up to 16 within 16 eps, which is their last bit.
LAST_BIT = "assert (cca' * cca,ca,16 * eps)"

# This asserts that the eigenvalues of eig (A, A, "qz") are not exactly 1. On the card they are.
WANTS_ERROR = "chol_qz_accuracy (minij_100, minij_100, false, true)"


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
    last_bit = [code for code in found if machine.REAL_GPU and LAST_BIT in found[code]]
    new = [code for code in found if code not in known and code not in last_bit]
    new = [code for code in new if WANTS_ERROR not in code or "is_qz_accurate" not in found[code]]
    lapack.fail_briefly(
        lapack.not_offloaded(result, SUITES[files].split())
        + [f"{' '.join(code.split())[:90]} => {found[code]}" for code in new]
    )
    if last_bit:
        pytest.xfail(found[last_bit[0]])
