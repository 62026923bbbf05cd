"""netlib's LAPACK test programs, with the routines that each input tests sent to the GPU.

A small call costs up to milliseconds on a real GPU, so there the inputs keep every matrix type but
few sizes and one block size. LIFTBLAS_TEST_UNABRIDGED, 1 or 0, chooses regardless of the GPU.
"""

import os
import re
from collections import defaultdict

import pytest

import lapack
import machine
from lapack import FAMILIES

UNABRIDGED = os.environ.get("LIFTBLAS_TEST_UNABRIDGED", "0" if machine.REAL_GPU else "1") == "1"

RATIO = re.compile(
    r"((?:.*type[ =]*(\d+)|M=)(?:.*(?:test|result)[ (]*(\d+))?)\)?(?:, [Rr]atio)? *(?:=|is) *(\S+)$"
)
VERDICT = re.compile(r"(.*?): *\d+ out of +\d+ tests failed")
COMPLAINT = re.compile(r"\*\*\*|returned INFO|INFO *=|failed|recognized|Invalid|error:|Error in")


def with_values(text, **lists):
    """Replaces the lines called "Values of M" and so on, each with the count above it, if any."""
    for name, values in ({} if UNABRIDGED else lists).items():
        pattern = rf"(?m)^(\d+ +Number of.*\n)?[\d ]+(Values of {name}\b.*)"
        match = re.search(pattern, text)
        count = f"{len(values)} Number\n" if match[1] else ""
        text = text.replace(match[0], f"{count}{' '.join(map(str, values))} {match[2]}")
    return text


def drivers_only(text):
    """The rest tests reductions and iterations that liftblas does not intercept."""
    text, count = re.subn(r"T( +Put T to test the LAPACK routines)", r"F\1", text)
    assert count == 1
    return text


def linear_input(letter, paths, **lists):
    text = machine.netlib_input(f"xlintst{letter}", f"{letter}test.in")
    head, tail = re.split(r"(?<=error exits\n)", with_values(text, NB=[3], NX=[0], **lists))
    return head + "".join(line for line in tail.splitlines(True) if line[1:3] in paths)


def solvers(letter):
    sizes = [1, 33]
    return linear_input(letter, ["GE", "PO", "TR"], M=sizes, N=sizes, NRHS=[2])


def pivoted(letter):
    sizes = [1, 33]
    return linear_input(letter, ["SY", "HE", "PS", "QP"], M=sizes, N=sizes, NRHS=[2])


def least_squares(letter):
    sizes = [1, 10, 33]
    return linear_input(letter, ["QR", "LS", "QT"], M=sizes, N=sizes, NRHS=[2])


def eigen_input(letter, name, **lists):
    """Give at least two sizes: with one, some drivers skip making their matrices."""
    text = machine.netlib_input(f"xeigtst{letter}", name)
    return with_values(text, NB=[3], **lists)


def symmetric(letter):
    return drivers_only(eigen_input(letter, "sep.in", N=[0, 20]))


def generalized(letter):
    return eigen_input(letter, f"{letter}sg.in", N=[0, 16])


def singular(letter):
    return drivers_only(eigen_input(letter, "svd.in", M=[16, 10], N=[10, 16]))


def nonsymmetric(letter, paths=("EV", "VX")):
    text = machine.netlib_input(f"xeigtst{letter}", f"{letter}ed.in")
    sections = re.split(r"(?m)^(?=[SDCZ]\w\w +Data)", text)
    text = "".join(section for section in sections if section[1:3] in paths)
    if UNABRIDGED:
        return text
    text, count = re.subn(r"\d+ +Number of matrix dimensions\n.*", "2\n0 20", text)
    assert count == 2
    return text


def hessenberg(letter):
    text = machine.netlib_input(f"xeigtst{letter}", "nep.in")
    return with_values(text, N=[0, 16])


def schur(letter):
    """The drivers, which call orghr and, for condition numbers, trsyl."""
    return nonsymmetric(letter, ("ES", "SX"))


def pairs(letter):
    text = machine.netlib_input(f"xeigtst{letter}", f"{letter}gd.in")
    return "".join(
        part for part in re.split(r"(?m)^(?=[SDCZ]\w\w +Data)", text) if part[1:3] == "GV"
    )


def sylvester(letter):
    return machine.netlib_input(f"xeigtst{letter}", f"{letter}ec.in")


# input: (the tester, the routines that must run on the GPU)
INPUTS = {
    solvers: (
        "xlintst",
        FAMILIES["lu"] + FAMILIES["cholesky"] + FAMILIES["triangular"] + lapack.CONDITION,
    ),
    pivoted: ("xlintst", [*FAMILIES["indefinite"], "pstrf", "geqp3"]),
    least_squares: (
        "xlintst",
        [*FAMILIES["qr"], *FAMILIES["blocked_qr"], "gels", "gelsd", "gelsy"],
    ),
    symmetric: ("xeigtst", [*FAMILIES["syev"], "syevx"]),
    generalized: ("xeigtst", [*FAMILIES["sygv"], "sygvx"]),
    hessenberg: ("xeigtst", FAMILIES["hessenberg"]),
    schur: ("xeigtst", ["orghr", "trsyl"]),
    pairs: ("xeigtst", ["ggev"]),
    sylvester: ("xeigtst", ["trsyl"]),
    singular: ("xeigtst", FAMILIES["svd"]),
    # geevx is forced too, but stays on the CPU at these sizes: the tester wants the same bits from
    # it with and without condition numbers, and only the CPU computes those.
    nonsymmetric: ("xeigtst", ["geev"]),
}


def failures(output):
    """Maps each failure, told without its ratio, to (its path, test, matrix type, ratio)."""
    found, pending = {}, []
    for line in (" ".join(line.split()) for line in output.splitlines()):
        if match := RATIO.match(line):
            pending.append(match)
        elif verdict := VERDICT.match(line):
            for match in pending:
                found[verdict[1], match[1]] = (verdict[1], match[3], match[2], match[4])
            if not pending:
                found[line] = None
            pending = []
        elif COMPLAINT.search(line):
            found[line] = None
    return found | {match[0]: None for match in pending}


def is_hseqrs(details):
    """This test compares two calls of the CPU's hseqr with each other. With OpenBLAS's AVX-512
    kernels it fails on a few matrices, and the last bits of H decide which."""
    return bool(details) and details[0][1:] == "HS" and details[1] == "8"


def summarise(found):
    """A line for each numbered test of each path, with its first case in full."""
    lines, groups = [], defaultdict(list)
    for case, details in found.items():
        if details:
            groups[details[:2]].append((case[1], *details[2:]))
        else:
            lines.append(case)
    for (path, test), cases in groups.items():
        types = ",".join(sorted({case[1] or "0" for case in cases}, key=int))
        first = re.sub(r"seed=[\d, ]*| (?==)|(?<==) |,? (test|result).*", "", cases[0][0])
        lines.append(f"{path} test {test} x{len(cases)} types {types}; {first}: {cases[0][2]}")
    return lines[::-1]


@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize("make_input", INPUTS)
def test_nothing_fails_that_passes_on_the_cpu(run, make_input, letter):
    if make_input is sylvester and letter in "dz" and "LIFTBLAS_TEST_UNABRIDGED" not in os.environ:
        pytest.skip("its many tiny calls take long; set LIFTBLAS_TEST_UNABRIDGED")
    tester, names = INPUTS[make_input]
    command = [machine.host(tester + letter)]
    options = {
        "stdin": make_input(letter),
        "timeout": 3600 if UNABRIDGED and machine.REAL_GPU else 200,
    }
    settings = lapack.forced([*names, "geevx"])
    result = run(command, log="warn", **settings, **options)

    # The testers exit with 0 whatever they find, and some OpenBLAS builds fail a few tests alone.
    found = {case: how for case, how in failures(result.stdout).items() if not is_hseqrs(how)}
    if found:
        known = failures(run(command, via="plain", **lapack.THREADS, **options).stdout)
        found = {case: details for case, details in found.items() if case not in known}
    lapack.fail_briefly(
        lapack.not_offloaded(result, lapack.typed(letter, names)) + summarise(found)
    )
    assert "End of tests" in result.stdout
    assert re.search("passed the threshold|tests failed", result.stdout)


def test_a_wrong_result_would_be_seen(run, monkeypatch):
    """With the threshold at zero, the testers report every ratio, in each of their formats."""
    monkeypatch.setitem(globals(), "UNABRIDGED", False)
    for make_input, (tester, _) in INPUTS.items():
        text = re.sub(r"(?m)^\d+(\.0)?(?= +Threshold)", "0.0", make_input("d"))
        output = run([machine.host(tester + "d")], via="plain", stdin=text, **lapack.THREADS).stdout
        if make_input is sylvester:  # it has no paths
            assert any("Error in DTRSYL" in line for line in failures(output))
            continue
        paths = {verdict[1].strip() for verdict in VERDICT.finditer(output)}
        assert paths
        assert {details[0] for details in failures(output).values() if details} == paths
