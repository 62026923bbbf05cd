"""Checks of the blocked drivers beyond those of each family. Prints a line for each failure.

blocked_calls.py hard BITS LETTERS SIZE: input on which the CPU must take over in mid-call
blocked_calls.py sweep STEP LETTER:NAME:SIZE:TURN: as lapack_sweep.py, for one routine
"""

import sys

import numpy as np

import lapack_linear as linear
import lapack_matrices as matrices
from lapack_calls import Lapack
from lapack_sweep import sweep
from lapack_trial import Trial, adjoint, norm


def ends_as_on_cpu(t, name, reason, **arguments):
    result, expected = t.lapack(name, **arguments), t.lapack.on_cpu(name, **arguments)
    assert reason in (None, result.route), f"{name} ran on {result.route}"
    assert result.info == expected.info, f"{name}: info = {result.info} for {expected.info}"
    return result


def places(n):
    """In the first panel, in a middle one, and in the last."""
    return [1, n // 2 + 1, n - 1]


def singular(t):
    n = t.size
    for place in places(n):
        a, b = matrices.normal(t.dtype, n, n), matrices.normal(t.dtype, n, 2)
        a[:, [place, n - 1]] = 0
        sides = {"n": n, "nrhs": 2, "a": a, "b": b}
        result = ends_as_on_cpu(t, "gesv", "info", **sides, ipiv=t.blank(t.lapack.integer, n))
        assert result.info == place + 1 and np.array_equal(result.b, b), "B was overwritten"
        linear.check_lu_factors(t, a, result)
        assert ends_as_on_cpu(t, "gels", "info", trans="N", m=n, **sides).info == place + 1
        sides["a"] = result.a
        solved = ends_as_on_cpu(t, "trtrs", "info", uplo="U", trans="N", diag="N", **sides)
        assert np.array_equal(solved.b, b), "B was overwritten"


def indefinite(t):
    """The diagonal is positive, so only the factorization can tell."""
    n = t.size
    for uplo, place in zip("LULU", [*places(n), n // 2], strict=True):
        a, _ = matrices.hermitian("plain", n, t.dtype, definite=True)
        a[place, 0] = a[0, place] = 9 * abs(a).max()
        b = matrices.normal(t.dtype, n, 2)
        sides = {"uplo": uplo, "n": n, "nrhs": 2, "b": b}
        result = ends_as_on_cpu(t, "posv", "info", **sides, a=matrices.stored(a, uplo))
        assert result.info == place + 1 and np.array_equal(result.b, b), "B was overwritten"
        t.triangle(result.a, uplo)
        linear.check_cholesky_factor(t, a[:place, :place], result.a[:place, :place], uplo)


def not_finite(t):
    """The columns before a NaN are right, and the NaN stays."""
    n = t.size
    for place in places(n):
        a, _ = matrices.hermitian("plain", n, t.dtype, definite=True)
        a[place, 0] = np.nan
        assert ends_as_on_cpu(t, "potrf", None, uplo="L", n=n, a=a).route in ("range", "info")
        a = matrices.normal(t.dtype, n, n)
        a[-1, place] = np.nan
        lu = t.lapack("getrf", m=n, n=n, a=a, ipiv=t.blank(t.lapack.integer, n))
        qr = t.lapack("geqrf", m=n, n=n, a=a, tau=t.blank(t.dtype, n))
        for result in (lu, qr):
            assert result.route == "range", f"NaN ran on {result.route}"
            assert np.isfinite(result.a[:, :place]).all() and np.isnan(result.a[:, place]).any()
        r = np.triu(qr.a[:, :place])
        t.small("R' R - A' A", adjoint(r) @ r - adjoint(a[:, :place]) @ a[:, :place], norm(r) ** 2)


def zero(t):
    """gels gives a zero matrix the solution zero, and no info."""
    n = t.size
    a, b = np.zeros((n, n), t.dtype), matrices.normal(t.dtype, n, 1)
    assert not ends_as_on_cpu(t, "gels", "range", trans="N", m=n, n=n, nrhs=1, a=a, b=b).b.any()


def bad_pivots(t):
    n = t.size
    a, b = np.eye(n, dtype=t.dtype), matrices.normal(t.dtype, n, 1)
    pivots = np.ones(n, t.lapack.integer)
    ends_as_on_cpu(t, "getrs", "option", trans="N", n=n, nrhs=1, a=a, ipiv=pivots, b=b)


def structured(t):
    """Exact input must give the CPU's very bits, whichever scheme multiplies."""
    n = t.size
    shift = np.roll(np.eye(n, dtype=t.dtype), n // 3, 0)
    ones = np.tril(np.ones((n, n), t.dtype))
    index = np.arange(1, n + 1)
    least = np.minimum.outer(index, index).astype(t.dtype)
    for a in (shift, ones[::-1] * 2, least):
        arguments = {"m": n, "n": n, "a": a, "ipiv": t.blank(t.lapack.integer, n)}
        linear.check_lu_factors(t, a, t.call("getrf", always=["info"], **arguments))
    for uplo in "LU":
        factor = t.call("potrf", always=["info"], uplo=uplo, n=n, a=matrices.stored(least, uplo)).a
        assert np.array_equal(t.triangle(factor, uplo), ones if uplo == "L" else ones.T)
    banded = (2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)).astype(t.dtype)
    for a in (shift, ones, banded):
        # Equal elements all round the same way, also in the check, which may then refuse a panel.
        doubtful, p = ["inaccurate"] * (a is ones), t.probe(n)
        factors = t.call("geqrf", always=doubtful, m=n, n=n, a=a, tau=t.blank(t.dtype, n))
        t.small("Q R - A", linear.reflect(factors, np.triu(factors.a) @ p) - a @ p, norm(a))


def hard(bits, letters, size):
    for letter in letters:
        for function in (singular, indefinite, not_finite, zero, bad_pivots, structured):
            lapack = Lapack(letter, int(bits))
            try:
                function(Trial(lapack, "plain", int(size)))
            except AssertionError as error:
                print(letter, function.__name__, lapack.latest, error, flush=True)
            for warning in lapack.warnings:
                print(warning)


def gesv(t):
    n = t.size
    a, b = matrices.normal(t.dtype, n, n), matrices.normal(t.dtype, n, 2)
    result = t.call("gesv", n=n, nrhs=2, a=a, b=b, ipiv=t.blank(t.lapack.integer, n))
    linear.check_lu_factors(t, a, result)
    t.solves(a, result.b, b)


def posv(t):
    n, uplo = t.size, "U" if t.lapack.is_complex else "L"
    a, b = matrices.hermitian("plain", n, t.dtype, True)[0], matrices.normal(t.dtype, n, 2)
    result = t.call("posv", uplo=uplo, n=n, nrhs=2, a=matrices.stored(a, uplo), b=b)
    linear.check_cholesky_factor(t, a, result.a, uplo)
    t.solves(a, result.b, b)


def failing(step, case):
    letter, name, size, turn = case.split(":")
    lapack = Lapack(letter)
    function = {"gesv": gesv, "posv": posv}.get(name) or getattr(linear, name)

    def check_once(driver):
        try:
            function(
                Trial(lapack, "plain", int(size), int(turn), ["failed", "no_memory", "no_gpu"])
            )
        except AssertionError as error:
            return f"{lapack.latest}: {error}"
        if len(lapack.warnings) > (driver.standin_failures() > 0):
            return f"warnings: {lapack.warnings}"
        return None

    sweep(int(step), check_once)


if __name__ == "__main__":
    {"hard": hard, "sweep": failing}[sys.argv[1]](*sys.argv[2:])
