"""Checks of the factorisations, solvers and inverses."""

import numpy as np

import lapack_matrices as matrices
from lapack_matrices import stored
from lapack_trial import Declined, adjoint, norm, op, wide


def check_lu_factors(t, a, result):
    (m, n), k = a.shape, min(a.shape)
    assert (result.ipiv > np.arange(k)).all() and (result.ipiv <= m).all(), (
        "a pivot is out of range"
    )
    lower, upper = np.tril(result.a[:, :k], -1) + np.eye(m, k), np.triu(result.a[:k])
    # Complex pivots are chosen by |re| + |im|.
    limit = np.sqrt(2) if t.lapack.is_complex else 1
    assert abs(lower).max() <= limit * (1 + 8 * t.lapack.eps), "a pivot was not the largest"
    order = np.arange(m)
    for row, pivot in enumerate(result.ipiv - 1):
        order[row], order[pivot] = order[pivot], order[row]
    p = t.probe(n)
    # The error of elimination grows with the elements of U.
    t.small("L U - P A", lower @ (upper @ p) - (a @ p)[order], max(norm(a), norm(upper)))


def lu(t):
    m, n = t.shape()
    a, _ = matrices.general(t.kind, m, n, t.dtype)
    pivots = t.blank(t.lapack.integer, min(m, n))
    check_lu_factors(t, a, t.call("getrf", ["info"], m=m, n=n, a=a, ipiv=pivots))

    n = t.size
    a, _ = matrices.general(t.kind, n, n, t.dtype)
    b = t.right_sides(n)
    sides = {"n": n, "nrhs": b.shape[1], "b": b}
    factors = t.call("gesv", ["info"], **sides, a=a, ipiv=t.blank(t.lapack.integer, n))
    check_lu_factors(t, a, factors)
    t.solves(a, factors.b, b)
    for trans in "NTC":
        x = t.call("getrs", trans=trans, **sides, a=factors.a, ipiv=factors.ipiv).b
        t.solves(op(trans, a), x, b)
    t.inverts(a, t.call("getri", n=n, a=factors.a, ipiv=factors.ipiv).a)


def check_cholesky_factor(t, a, factor, uplo):
    r = t.triangle(factor, uplo)
    r = r if uplo == "U" else adjoint(r)
    assert (r.diagonal().real > 0).all() and not r.diagonal().imag.any(), "a diagonal is not > 0"
    p = t.probe(len(a))
    t.small("R' R - A", adjoint(r) @ (r @ p) - a @ p, norm(a))


def cholesky(t):
    n, uplo = t.size, t.pick("UL")
    a, _ = matrices.hermitian(t.kind, n, t.dtype, definite=True)
    b = t.right_sides(n)
    square, sides = {"uplo": uplo, "n": n}, {"nrhs": b.shape[1], "b": b}

    factor = t.call("potrf", ["info"], **square, a=stored(a, uplo)).a
    check_cholesky_factor(t, a, factor, uplo)
    t.solves(a, t.call("potrs", **square, **sides, a=factor).b, b)
    half = t.triangle(t.call("potri", **square, a=factor).a, uplo)
    t.inverts(a, half + adjoint(half) - np.diag(half.diagonal()))
    half, p = t.triangle(t.call("lauum", **square, a=factor).a, uplo), t.probe(n)
    r = t.triangle(factor, uplo)
    r = r if uplo == "U" else adjoint(r)
    product = half + adjoint(half) - np.diag(half.diagonal())
    t.small("R R' - product", r @ (adjoint(r) @ p) - product @ p, norm(a))

    result = t.call("posv", ["info"], **square, **sides, a=stored(a, uplo))
    check_cholesky_factor(t, a, result.a, uplo)
    t.solves(a, result.b, b)


def triangular(t):
    """The diagonal carries the kind, since a random triangle is always ill-conditioned."""
    n, uplo, diag = t.size, t.pick("UL"), t.pick("NNU")
    a = matrices.normal(t.dtype, n, n) / (2 * n)
    np.fill_diagonal(a, 1)
    if diag == "N":
        rows = matrices.spectrum(t.kind, n, t.dtype) * matrices.magnitude(t.kind, t.dtype)
        rows *= matrices.scales(n, t.dtype) if t.kind == "scaled" else 1
        a *= matrices.random.permutation(rows)[:, None]
    a, b = stored(a, uplo, diag), t.right_sides(n)
    whole, square = t.triangle(a, uplo, diag), {"uplo": uplo, "diag": diag, "n": n, "a": a}

    for trans in "NTC":
        x = t.call("trtrs", ["info"], **square, trans=trans, nrhs=b.shape[1], b=b).b
        t.solves(op(trans, whole), x, b)
    t.inverts(whole, t.triangle(t.call("trtri", ["info"], **square).a, uplo, diag))


def check_estimate(t, name, **problem):
    """An estimate has no residual, so the CPU's from the same factors is the measure."""
    problem["rcond"] = t.blank(t.lapack.real, 1)
    expected = t.lapack.on_cpu(name, **problem).rcond[0]
    found = t.call(name, ["range"], **problem).rcond[0]
    # Rounding may end the search at another column.
    assert expected / 3 <= found <= expected * 3, f"rcond = {found} for {expected}"


def condition(t):
    n, lapack = t.size, t.lapack
    a, _ = matrices.hermitian(t.kind, n, t.dtype, definite=True)
    pivots, uplo = t.blank(lapack.integer, n), t.pick("UL")
    for name, factorization, arguments, option in [
        ("gecon", "getrf", {"m": n, "a": a, "ipiv": pivots}, {"norm": t.pick("1IO")}),
        ("pocon", "potrf", {"uplo": uplo, "a": stored(a, uplo)}, {"uplo": uplo}),
    ]:
        factors = lapack.invoke(factorization, arguments | {"n": n}, direct=True)
        if factors.info != 0:
            raise Declined
        problem = {"n": n, "a": factors.a, "anorm": float(abs(a).sum(axis=0).max()), **option}
        check_estimate(t, name, **problem)

    diag = t.pick("NNU")
    triangle = {"uplo": uplo, "diag": diag, "n": n, "a": stored(factors.a, uplo, diag)}
    check_estimate(t, "trcon", norm=t.pick("1IO", every=2), **triangle)


def reflect(factors, x, trans="N"):
    """Q x or Q' x, from the reflectors that geqrf left."""
    x, steps = np.array(x, np.result_type(x, factors.a, float)), range(len(factors.tau))
    for i in reversed(steps) if trans == "N" else steps:
        v, tau = np.append(1, factors.a[i + 1 :, i]), factors.tau[i]
        x[i:] -= np.outer(v, (tau if trans == "N" else tau.conj()) * (v.conj() @ x[i:]))
    return x


def qr(t):
    m, n = t.shape()
    k = min(m, n)
    a, _ = matrices.general(t.kind, m, n, t.dtype)
    factors = t.call("geqrf", m=m, n=n, a=a, tau=t.blank(t.dtype, k))
    assert not factors.a.diagonal().imag.any(), "R has a complex diagonal"
    tau = factors.tau[factors.tau != 0]
    assert (tau.real > 0.999).all(), "a reflector has the opposite sign"
    p = t.probe(n)
    t.small("Q R - A", reflect(factors, np.triu(factors.a) @ p) - a @ p, norm(a))

    reflectors = {"k": k, "tau": factors.tau}
    cols = t.pick([k, m])
    room = np.full((m, cols), np.nan, t.dtype)
    room[:, :k] = factors.a[:, :k]
    q = t.call("orgqr", ["range"], m=m, n=cols, a=room, **reflectors).a
    t.orthonormal("Q", q)
    p = t.probe(cols)
    t.small("Q", q @ p - reflect(factors, np.pad(p, [(0, m - cols), (0, 0)])), norm(p))

    reflectors["a"] = factors.a[:, :k]
    c = t.right_sides(m)
    p = t.probe(c.shape[1])
    trans, other = t.pick([("N", t.adjoint_flag), (t.adjoint_flag, "N")])
    expected = reflect(factors, c @ p, trans)
    left = t.call("ormqr", side="L", trans=trans, m=m, n=len(p), c=c, **reflectors).c
    t.small("op(Q) C", left @ p - expected, norm(c))
    right = t.call("ormqr", side="R", trans=other, m=len(p), n=m, c=adjoint(c), **reflectors).c
    t.small("C op(Q)", adjoint(right) @ p - expected, norm(c))


def least_squares_problem(t, a):
    """The solution x of least norm for b = A x, and b in an array that has room for either."""
    x = adjoint(a) @ wide(matrices.normal(t.dtype, len(a), t.pick([1, 6], every=2)))
    x /= norm(x)
    room = np.full((max(a.shape), x.shape[1]), np.nan, t.dtype)
    room[: len(a)] = a @ x
    return x, room


def check_least_residual(t, a, b, result):
    """Of a tall problem of full rank. The rows below the solution hold the residual's norm."""
    x, rest = np.split(result.b, [a.shape[1]])
    residual, scale = b - wide(a) @ x, norm(a) * norm(x) + norm(b)
    t.small("A' (B - A X)", adjoint(wide(a) / norm(a)) @ residual, scale)
    t.small("the residual's norm", norm(rest) - norm(residual), scale)


def gels(t):
    m, n = t.shape()
    trans = t.pick(["N", t.adjoint_flag])
    a, _ = matrices.general(t.kind, m, n, t.dtype)
    system = op(trans, a)
    rows, cols = system.shape
    x, b = least_squares_problem(t, system)
    problem = {"trans": trans, "m": m, "n": n, "nrhs": b.shape[1], "a": a}

    result = t.call("gels", ["info"], **problem, b=b)
    t.solves(system, result.b[:cols], b[:rows])
    if t.easy:
        t.small("X", result.b[:cols] - x, 20)
        # A is left as geqrf or gelqf would leave it.
        tall, r = (a, np.triu(result.a)) if m >= n else (adjoint(a), adjoint(np.tril(result.a)))
        p = t.probe(min(m, n))
        t.small("R' R - A' A", adjoint(r) @ (r @ p) - adjoint(tall) @ (tall @ p), norm(a))
    if t.easy and rows > cols:
        b = matrices.normal(t.dtype, *b.shape)
        check_least_residual(t, system, b, t.call("gels", **problem, b=b))


def gelsd(t):
    m, n = t.shape()
    a, values = matrices.general(t.kind, m, n, t.dtype)
    x, b = least_squares_problem(t, a)
    rcond = -1.0 if t.easy else float(np.sqrt(t.lapack.eps))
    outputs = {"s": t.blank(t.lapack.real, min(m, n)), "rank": t.blank(t.lapack.integer, 1)}
    problem = {"m": m, "n": n, "nrhs": b.shape[1], "a": a, "rcond": rcond, **outputs}
    # With no gap in the spectrum, a value may lie within rounding of the threshold.
    gapless = t.kind in ("condition", "scaled")

    result = t.call("gelsd", ["info"] * gapless, **problem, b=b)
    t.agree("singular values", result.s, values)
    assert result.rank[0] == sum(result.s > rcond * result.s[0]), f"rank = {result.rank[0]}"
    if gapless:
        # What is cut off of x = A' y is at most rcond |A| |y|, and A shrinks that as much again.
        t.small("A X - B", wide(a) @ result.b[:n] - b[:m], norm(a) * np.sqrt(t.size))
        assert norm(result.b[:n]) <= 1 + t.bound / rcond, "X is not the shortest solution"
    else:
        t.small("X", result.b[:n] - x, 20)
    if t.easy and m > n:
        b = matrices.normal(t.dtype, *b.shape)
        check_least_residual(t, a, b, t.call("gelsd", **problem, b=b))


def units(t):
    """Columns whose sizes span all the digits of the type leave a matrix as regular as it was."""
    n = t.size
    for name, m in [("gesv", n), ("gels", 2 * n)]:
        a, _ = matrices.general(t.kind, m, n, t.dtype)
        sizes, (x, b) = matrices.scales(n, t.dtype) ** 2, least_squares_problem(t, a)
        rest = {"ipiv": t.blank(t.lapack.integer, n)} if m == n else {"m": m, "trans": "N"}
        result = t.call(name, n=n, nrhs=b.shape[1], a=(a * sizes).astype(t.dtype), b=b, **rest)
        t.small("X", result.b[:n] * sizes[:, None] - x, 20)


def lower_rank(t):
    """gelsd with a threshold at rounding level, on a matrix that lacks one dimension."""
    m, n = t.shape()
    a = wide(matrices.normal(t.dtype, max(m, n), min(m, n)))
    # No column is close to the span of those before it, so R's diagonal hides the defect.
    null = np.geomspace(1, 1e-3, min(m, n))
    a = (a - np.outer(a @ null, null) / (null @ null)).astype(t.dtype)
    a = a if m >= n else a.T
    outputs = {"s": t.blank(t.lapack.real, min(m, n)), "rank": t.blank(t.lapack.integer, 1)}
    b = matrices.normal(t.dtype, max(m, n), 1)
    result = t.call("gelsd", always=["info"], m=m, n=n, nrhs=1, a=a, b=b, rcond=-1.0, **outputs)
    assert result.route == "info", "rounding on the GPU decided the rank"


def blocked_qr(t):
    m, n = t.shape()
    k = min(m, n)
    nb = min(t.pick([36, 1, 7, k]), k)
    a, _ = matrices.general(t.kind, m, n, t.dtype)
    problem = {"m": m, "n": n, "nb": nb, "a": a, "t": t.blank(t.dtype, nb, k)}
    factors = t.call("geqrt", ["range"], **problem)

    def multiply(call, factors, side, trans, c):
        reflectors = {"k": k, "nb": nb, "a": factors.a[:, :k], "t": factors.t}
        return call("gemqrt", side=side, trans=trans, m=len(c), n=c.shape[1], c=c, **reflectors).c

    p = t.probe(n)
    r = (np.triu(factors.a) @ p / norm(a)).astype(t.dtype)
    t.small("Q R - A", multiply(t.lapack.on_cpu, factors, "L", "N", r) - a @ p / norm(a), 1)

    given, c = t.lapack.on_cpu("geqrt", **problem), t.right_sides(m)
    for side, trans in [
        ("L", t.pick(["N", t.adjoint_flag])),
        ("R", t.pick([t.adjoint_flag, "N"], 3)),
    ]:
        expected = multiply(t.lapack.on_cpu, given, side, trans, c)
        t.small("the product", multiply(t.call, given, side, trans, c) - expected, norm(c))
        c = adjoint(c)


def foreign_triangles(t):
    """gemqrt uses T as it is given, also if no geqrt has made it."""
    n, nb = t.size, 8
    a, _ = matrices.general(t.kind, n, n, t.dtype)
    factors = t.lapack.on_cpu("geqrt", m=n, n=n, nb=nb, a=a, t=t.blank(t.dtype, nb, n))
    factors.t[0, n // 2 // nb * nb + 1] += 0.01
    problem = {"side": "L", "trans": "N", "m": n, "n": n, "k": n, "nb": nb, "c": a}
    problem |= {"a": factors.a, "t": factors.t}
    result = t.call("gemqrt", always=["option"], **problem)
    assert result.route == "option"
    t.small("Q C", result.c - t.lapack.on_cpu("gemqrt", **problem).c, norm(a))
