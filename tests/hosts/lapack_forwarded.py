"""Calls that the CPU must answer: each output, `info` and message is as without the preload.

lapack_forwarded.py BITS invalid|workspace|nonfinite|singular SIZE NAME...

Prints a line for each failure.
"""

import contextlib
import ctypes
import itertools
import os
import sys
import tempfile

import numpy as np

import lapack_matrices as matrices
from lapack_calls import WORKSPACES, Lapack, same

FLAGS = {"trans": "N", "uplo": "U", "diag": "N", "side": "L", "range": "A", "balanc": "B"}
FLAGS |= {"jobz": "V", "jobu": "S", "jobvt": "S", "jobvl": "N", "jobvr": "V", "sense": "N"}
FLAGS |= {"trana": "N", "tranb": "N"}
INTEGER_OUTPUTS = ("rank", "found", "ilo", "ihi", "isuppz", "ifail")
READ_REFLECTORS = ("orgqr", "ormqr", "orghr", "gemqrt")


def valid_arguments(lapack, name, n):
    """Square, with every input positive definite, so that it suits each routine."""
    real, integer, dtype = lapack.real, lapack.integer, lapack.scalar
    known = FLAGS | dict.fromkeys(["m", "n", "k", "nrhs", "iu"], n) | {"itype": 1, "il": 1}
    known |= {key: matrices.hermitian("plain", n, dtype, definite=True)[0] for key in "abc"}
    known |= {key: lapack.blank(dtype, n, n) for key in ("u", "vt", "vl", "vr", "z")}
    known |= {key: lapack.blank(integer, 2 * n) for key in INTEGER_OUTPUTS}
    known |= {"ipiv": np.arange(1, n + 1, dtype=integer), "tau": np.full(n, 1.5, dtype)}
    known |= {"abstol": 0.0, "anorm": 1.0, "norm": "1"}
    known |= {"tol": -1.0, "isgn": 1, "nb": 1, "t": np.full((1, n), 1.5, dtype)}
    known["jpvt"] = np.zeros(n, integer)
    known["rcond"] = -1.0 if name.startswith("gels") else lapack.blank(real, 1)
    if "range" in dict(lapack.parameters(name)):
        known |= {"vl": 0.0, "vu": 0.0}
    known |= {
        "gesdd": {"jobz": "S"},
        "gehrd": {"ilo": 1, "ihi": n},
        "orghr": {"ilo": 1, "ihi": n},
        "trsyl": {key: np.triu(known[key]) for key in "ab"},
    }.get(name, {})
    if name.startswith(("geev", "ggev")):
        known["w"] = known["beta"] = lapack.blank(dtype, n)

    implied = ("ld", "info", *WORKSPACES, *("l" + key for key in WORKSPACES))
    keys = [key for key, _ in lapack.parameters(name) if not key.startswith(implied)]
    return {key: known.get(key, lapack.blank(real, n)) for key in keys}


@contextlib.contextmanager
def captured(said):
    """Appends to `said` what C code prints, which is how OpenBLAS's xerbla reports."""
    saved = os.dup(1)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 1)
        try:
            yield
        finally:
            ctypes.CDLL(None).fflush(None)
            os.dup2(saved, 1)
            os.close(saved)
        file.seek(0)
        said.append(file.read().decode())


def compare(lapack, name, arguments, reasons):
    """Returns the result and what it printed."""
    said = []
    with captured(said):
        expected = lapack.invoke(name, arguments, direct=True)
    with captured(said):
        result = lapack.invoke(name, arguments)
    assert result.info == expected.info, f"info = {result.info} for {expected.info}"
    assert result.route in reasons, f"expected {' or '.join(reasons)}"
    assert said[0] == said[1], f"said {said[1]!r} for {said[0]!r}"
    for key, value in vars(expected).items():
        if isinstance(value, np.ndarray) and key not in WORKSPACES:
            found = getattr(result, key)
            rephased = name[:4] in ("sygv", "syev") and key in "az" and result.info == 0
            assert same(found, value) or (
                rephased and np.allclose(abs(found), abs(value), 4 * lapack.eps, 0)
            ), f"{key} is not the CPU's"
    return result, said[1]


def check_refused(lapack, name, arguments):
    _, said = compare(lapack, name, arguments, ["invalid"])
    assert said.count("illegal value") == 1, f"xerbla said {said!r}"


def invalid(lapack, name, arguments, sizes):
    arguments |= lapack.workspaces(name, sizes)
    for key, _ in lapack.parameters(name):
        if isinstance(arguments.get(key), str):
            bad = "/"
        elif key.startswith("ld"):
            bad = len(arguments[key[2:]]) - 1 if key != "ldvl" else 0
        elif key in ("m", "n", "k", "nrhs", "itype", "nb") or (
            isinstance(arguments.get(key), int) and key in ("ilo", "ihi", "isgn")
        ):
            bad = -2
        else:
            continue
        check_refused(lapack, name, arguments | {key: bad})
    for key in arguments.keys() & {"m", "n", "nrhs"}:
        empty = arguments | {key: 0} | ({"k": 0} if "k" in arguments else {})
        if key != "nrhs" or name in ("getrs", "potrs"):
            compare(lapack, name, empty, ["empty", "invalid"])


def workspace(lapack, name, arguments, sizes):
    """Each workspace may be as short as the CPU library allows, and no shorter."""
    for key in sizes.keys() & {key[1:] for key, _ in lapack.parameters(name)}:

        def sized(size, key=key):
            return arguments | lapack.workspaces(name, sizes | {key: size})

        refused, accepted = 0, sizes[key]
        while accepted - refused > 1:
            middle = (refused + accepted) // 2
            with captured([]):
                works = lapack.invoke(name, sized(middle), direct=True).info >= 0
            refused, accepted = (refused, middle) if works else (middle, accepted)
        check_refused(lapack, name, sized(refused))
        result = lapack.invoke(name, sized(accepted))
        assert (result.info, result.route) == (0, "gpu"), f"info = {result.info}"


def nonfinite(lapack, name, arguments, sizes):
    arguments |= lapack.workspaces(name, sizes)
    n = len(arguments["a"])
    if name == "syevr":  # with vectors, the CPU library itself never returns
        arguments["jobz"] = "N"
    # Each is an element that the routine reads.
    places = {"a": (n - 2, 1) if name in READ_REFLECTORS else (1, n - 2), "b": (n - 1, n - 1)}
    places |= {"c": (0, n - 1)} | ({"tau": 1} if name in READ_REFLECTORS else {})
    for key in places.keys() & arguments.keys():
        for value in (np.nan, -np.inf):
            spoilt = arguments[key].copy()
            spoilt[places[key]] = value
            if name == "geev":
                # After gebal has refused the matrix, the CPU's geev goes on with bounds that were
                # never set. It has no one answer to compare with.
                with captured([]):
                    assert lapack.invoke(name, arguments | {key: spoilt}).route == "range"
            else:
                compare(lapack, name, arguments | {key: spoilt}, ["range", "info"])


def singular(lapack, name, arguments, sizes):
    """Exactly singular or indefinite, at the first step, in the middle and at the last."""
    arguments |= lapack.workspaces(name, sizes)
    key = "b" if name.startswith("sygv") else "a"
    n = len(arguments[key])

    def check(matrix, certain=True):
        result, _ = compare(lapack, name, arguments | {key: matrix}, ["info", "range"])
        assert result.info > 0 or not certain, "the input was not singular"

    for step in (0, n // 2, n - 1):
        matrix = arguments[key].copy()
        matrix[:, step] = matrix[step] = 0
        check(matrix)
        if name in ("potrf", "posv", "sygv", "sygvd", "sygvx"):
            matrix[step, step] = -1
            check(matrix)
    check(np.zeros_like(matrix), certain=name != "gels")
    if name in ("getrf", "gesv", "potrf", "posv", "sygv", "sygvd", "sygvx", "sytrf", "sysv"):
        # Rounding decides whether a pivot is zero here, and it must be the CPU's rounding.
        dtype = lapack.scalar if lapack.hermitian else lapack.real
        matrix = matrices.hermitian("deficient", n, dtype, definite=True)[0]
        check(matrix.astype(lapack.scalar), certain=False)
        matrix = arguments[key].copy()
        matrix[:, -1] = matrix[:, 1]
        matrix[-1] = matrix[1]
        check(matrix, certain=False)


def main():
    bits, test, size, *names = sys.argv[1:]
    function = {f.__name__: f for f in (invalid, workspace, nonfinite, singular)}[test]
    for letter, name in itertools.product("sdcz", names):
        lapack = Lapack(letter, int(bits), isolated=True)
        has_both = name in ("sytrf", "sysv", "sytrs", "sytri", "sycon")
        for _ in lapack.symmetries() if has_both else [True]:
            arguments = valid_arguments(lapack, name, int(size))
            if not lapack.hermitian:
                arguments["a"] = (arguments["a"] + arguments["a"].T) / 2
            try:
                function(lapack, name, arguments, lapack.query(name, arguments))
            except AssertionError as error:
                print(f"{test} {lapack.latest}: {error}", flush=True)
        for warning in lapack.warnings:
            print(warning)


if __name__ == "__main__":
    main()
