"""Checks of the factorisations that choose their pivots from the whole matrix or its diagonal."""

import numpy as np

import lapack_matrices as matrices
from lapack_linear import check_estimate, check_least_residual, least_squares_problem, reflect
from lapack_matrices import stored
from lapack_trial import adjoint, norm, wide


def has_the_cpus_pivots(t):
    """In single precision, rounding decides some near ties."""
    return t.kind == "plain" and t.lapack.letter in "dz" and t.size <= 300


def without_ties(t, n):
    """Factors for the columns, of which the test matrices have pairs of equal length."""
    return (1 + matrices.random.random(n) / 8).astype(t.lapack.real)


def mirrored(half, hermitian):
    return half + (adjoint(half) if hermitian else half.T) - np.diag(half.diagonal())


def indefinite(t):
    """The CPU's routines must be able to use our factors, and ours the CPU's."""
    n, uplo, lapack = t.size, t.pick("UL"), t.lapack
    for hermitian in lapack.symmetries():
        a, _ = matrices.hermitian(t.kind, n, t.dtype)
        if not hermitian:
            phases = np.exp(1j * np.arange(n))
            a = matrices.hermitian(t.kind, n, lapack.real)[0] * np.outer(phases, phases)
            a = mirrored(np.tril(a), False).astype(t.dtype)
        b = t.right_sides(n)
        square, sides = {"uplo": uplo, "n": n}, {"nrhs": b.shape[1], "b": b}
        problem = square | {"a": stored(a, uplo), "ipiv": t.blank(lapack.integer, n)}

        ours, theirs = t.call("sytrf", ["info"], **problem), lapack.on_cpu("sytrf", **problem)
        t.triangle(ours.a, uplo)
        t.solves(a, lapack.on_cpu("sytrs", **square, **sides, a=ours.a, ipiv=ours.ipiv).b, b)
        assert not has_the_cpus_pivots(t) or (ours.ipiv == theirs.ipiv).all(), "other pivots"
        t.solves(a, t.call("sysv", ["info"], **problem, **sides).b, b)

        given = square | {"a": theirs.a, "ipiv": theirs.ipiv}
        t.solves(a, t.call("sytrs", ["range"], **given, **sides).b, b)
        t.inverts(
            a, mirrored(t.triangle(t.call("sytri", ["range", "info"], **given).a, uplo), hermitian)
        )
        check_estimate(t, "sycon", **given, anorm=float(abs(a).sum(axis=0).max()))


def semidefinite(t):
    n, uplo, integer = t.size, t.pick("UL"), t.lapack.integer
    a, values = matrices.hermitian(t.kind, n, t.dtype, definite=True)
    factors = without_ties(t, n)
    a *= np.outer(factors, factors)
    largest = float(a.diagonal().real.max())
    tol = t.pick([-1.0, largest * float(np.sqrt(t.lapack.eps)), largest / 2], every=2)
    problem = {"uplo": uplo, "n": n, "a": stored(a, uplo), "tol": tol}
    problem |= {"jpvt": t.blank(integer, n), "rank": t.blank(integer, 1)}
    result, theirs = t.lapack("pstrf", **problem), t.lapack.on_cpu("pstrf", **problem)

    # Unless the spectrum has a gap there, a pivot may lie within rounding of the threshold.
    gapless = values is None or t.kind == "condition" or (tol > 0 and t.lapack.letter in "sc")
    assert result.route in {"gpu", *t.excused, *["info"] * gapless}, "was not offloaded"
    rank, order = result.rank[0], result.jpvt - 1
    assert sorted(order) == list(range(n)), "piv is no permutation"
    assert result.info == (rank < n), f"info = {result.info} at rank {rank}"
    assert gapless or rank == theirs.rank[0], f"rank {rank}"
    assert not has_the_cpus_pivots(t) or (result.jpvt == theirs.jpvt).all(), "other pivots"

    r = t.triangle(result.a, uplo)
    r = wide(r if uplo == "U" else adjoint(r))[:rank]
    pivots, p = r.diagonal().real ** 2, t.probe(n)
    assert (np.diff(pivots) <= t.bound * largest).all(), "the pivots do not descend"
    left = wide(a[np.ix_(order, order)])
    t.small("R' R - P' A P", adjoint(r[:, :rank]) @ (r @ p) - left[:rank] @ p, norm(a))
    rest = (left.diagonal().real - np.square(abs(r)).sum(axis=0))[rank:]
    stop = tol if tol >= 0 else n * t.lapack.eps / 2 * largest
    assert pivots[-1] >= stop * (1 - 4 * t.lapack.eps), "it went past the tolerance"
    assert rest.max(initial=0) <= stop + t.bound * largest, "it stopped early"


def no_tolerance(t):
    """The last pivot of these is rounding noise, whose sign would decide the rank."""
    n, integer = t.size, t.lapack.integer
    problem = {"uplo": "L", "n": n, "jpvt": t.blank(integer, n), "rank": t.blank(integer, 1)}
    for _ in range(8):
        g = matrices.normal(t.dtype, n, n - 1)
        singular = g @ adjoint(g)
        assert t.lapack("pstrf", **problem, a=singular, tol=0.0).route == "info", "was offloaded"
    t.call("pstrf", **problem, a=singular + np.eye(n, dtype=t.dtype), tol=0.0)


def marks(t, n):
    """No column, or every seventh, is to come first."""
    return (np.arange(n) % 7 == 3).astype(t.lapack.integer) * t.pick([0, 0, 5, 0])


def pivoted_qr(t):
    m, n = t.shape()
    a, _ = matrices.general(t.kind, m, n, t.dtype)
    a *= without_ties(t, n)
    problem = {"m": m, "n": n, "a": a, "jpvt": marks(t, n), "tau": t.blank(t.dtype, min(m, n))}
    result = t.call("geqp3", ["range"], **problem)
    order, marked = result.jpvt - 1, np.flatnonzero(problem["jpvt"])
    assert sorted(order) == list(range(n)), "jpvt is no permutation"
    assert (order[: len(marked)] == marked).all(), "the marked columns are not the first"
    if has_the_cpus_pivots(t):
        assert (result.jpvt == t.lapack.on_cpu("geqp3", **problem).jpvt).all(), "other pivots"

    r, p = np.triu(wide(result.a)) / norm(a), t.probe(n)
    t.small("Q R - A P", reflect(result, r @ p) - a[:, order] @ p / norm(a), 1)
    # At each step, the longest of what was left of the columns.
    left = np.sqrt(np.cumsum(np.square(abs(r))[::-1], axis=0)[::-1]).max(axis=1)[: min(m, n)]
    slack = 1 + 16 * np.sqrt(t.lapack.eps)
    assert (left <= slack * abs(r.diagonal()))[len(marked) :].all(), "a pivot was not the longest"


def gelsy(t):
    m, n = t.shape()
    a, values = matrices.general(t.kind, m, n, t.dtype)
    gapless = t.kind in ("condition", "scaled")
    if gapless:  # rounding would break the ties, and the rank follows the pivots
        a *= without_ties(t, n)
    x, b = least_squares_problem(t, a)
    rcond = 0.0 if t.easy else float(np.sqrt(t.lapack.eps))
    problem = {"m": m, "n": n, "nrhs": b.shape[1], "a": a, "rcond": rcond}
    problem |= {"jpvt": marks(t, n) * t.easy, "rank": t.blank(t.lapack.integer, 1)}

    result = t.call("gelsy", ["info"] * gapless + ["range"], **problem, b=b)
    rank = result.rank[0]
    assert sorted(result.jpvt - 1) == list(range(n)), "jpvt is no permutation"
    if gapless:
        t.small("A X - B", wide(a) @ result.b[:n] - b[:m], norm(a) * t.size)
        assert abs(rank - t.lapack.on_cpu("gelsy", **problem, b=b).rank[0]) <= 2, f"rank = {rank}"
        return
    assert rank == sum(values > 0), f"rank = {rank}"
    t.small("X", result.b[:n] - x, 20)
    t.small("the norm of T", norm(np.triu(result.a[:rank, :rank])) - norm(a), norm(a))
    if t.easy and m > n:
        b = matrices.normal(t.dtype, *b.shape)
        check_least_residual(t, a, b, t.call("gelsy", **problem, b=b))
