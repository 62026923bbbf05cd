"""Checks of the eigenvalue and singular value drivers."""

import numpy as np

import lapack_matrices as matrices
from lapack_linear import check_cholesky_factor
from lapack_matrices import stored
from lapack_trial import TOLERANCE, adjoint, norm, wide


def check_eigenpairs(t, a, w, z, slack=1):
    p = t.probe(len(w))
    t.small("A Z - Z W", a @ (z @ p) - z @ (w[:, None] * p), norm(a))
    t.orthonormal("Z", z, slack)


def check_syevr(t, a, w, problem):
    """`w` holds all eigenvalues. Part of a spectrum need not be offloaded."""
    n, which = t.size, t.pick("AAAIV") if t.kind == "plain" and t.size > 8 else "A"
    first, last = (0, n) if which == "A" else (n // 4, n // 2)
    gaps = [float(w[i - 1] + w[i]) / 2 if which == "V" else 0.0 for i in (first, last)]
    result = t.call(
        "syevr",
        always=["option"] * (which != "A"),
        **problem,
        range=which,
        vl=gaps[0],
        vu=gaps[1],
        il=first + 1,
        iu=last,
        abstol=0.0,
        found=t.blank(t.lapack.integer, 1),
        z=t.blank(t.dtype, n, n),
        isuppz=t.blank(t.lapack.integer, 2 * n),
    )
    found = result.found[0]
    assert found == last - first, f"found {found}"
    t.triangle(result.a, problem["uplo"])
    t.small("eigenvalues", abs(result.w[:found] - w[first:last]).max(), float(abs(w).max()))
    if problem["jobz"] == "N":
        assert np.isnan(result.z).all(), "wrote to z"
        return
    # The CPU's MRRR algorithm promises orthogonality only to a multiple of n epsilon.
    slack = 1 if result.route == "gpu" else np.sqrt(n)
    check_eigenpairs(t, a, result.w[:found], result.z[:, :found], slack)
    if which == "A" and result.route == "gpu":
        begin, end, row = result.isuppz[::2], result.isuppz[1::2], np.arange(1, n + 1)[:, None]
        assert begin.min() >= 1 and end.max() <= n, "isuppz is out of range"
        assert not result.z[(row < begin) | (row > end)].any(), "z is not zero outside isuppz"


def too_graded(t, name):
    """Only the CPU's QR iteration keeps the vectors of scales that span all digits of a double."""
    return ["range"] * (name in ("syev", "sygv") and t.kind == "scaled" and t.lapack.letter in "dz")


def syev(t):
    n, uplo = t.size, t.pick("UL")
    a, values = matrices.hermitian(t.kind, n, t.dtype)
    problem = {"uplo": uplo, "n": n, "a": stored(a, uplo), "w": t.blank(t.lapack.real, n)}
    with_vectors, without = t.pick([("syevd", "syev"), ("syev", "syevd")], every=2)

    result = t.call(with_vectors, too_graded(t, with_vectors), jobz="V", **problem)
    assert (np.diff(result.w) >= 0).all(), "the eigenvalues do not ascend"
    t.agree("eigenvalues", result.w, values)
    check_eigenpairs(t, a, result.w, result.a)

    alone = t.call(without, jobz="N", **problem)
    t.agree("eigenvalues", alone.w, result.w)
    t.triangle(alone.a, uplo)
    check_syevr(t, a, result.w, problem | {"jobz": t.pick("VVN")})


def ties(t):
    """syevr on an interval that ends on a repeated eigenvalue, with the room that the CPU needs."""
    n = t.size
    a, w = matrices.hermitian("deficient", n, t.dtype)
    integers = {"found": t.blank(t.lapack.integer, 1), "isuppz": t.blank(t.lapack.integer, 2 * n)}
    problem = {"jobz": "V", "range": "V", "uplo": "L", "n": n, "a": a, "abstol": 0.0, **integers}
    problem |= {"vl": 0.0, "vu": 2.0, "il": 1, "iu": n, "w": t.blank(t.lapack.real, n)}
    problem["z"] = t.blank(t.dtype, n, n)
    problem |= t.lapack.workspaces("syevr", t.lapack.query("syevr", problem))
    count = t.lapack.invoke("syevr", problem, direct=True).found[0]
    assert count >= sum(w > 0)
    result = t.lapack.invoke("syevr", problem | {"z": t.blank(t.dtype, n, count)})
    assert (result.found[0], result.route) == (count, "info"), f"{result.found[0]} for {count}"


def solved(t, b, x):
    problem = {"uplo": "L", "n": len(b), "nrhs": x.shape[1], "a": b, "b": x.astype(t.dtype)}
    return t.lapack.on_cpu("posv", **problem).b


def check_generalized_pairs(t, itype, a, b, w, z):
    p = t.probe(len(w))
    zp, zwp = z @ p, z @ (w[:, None] * p)
    left = a @ zp if itype == 1 else a @ (b @ zp) if itype == 2 else b @ (a @ zp)
    # B has norm 1 and condition 4.
    t.small("the residual", left - (b @ zwp if itype == 1 else zwp), 4 * norm(a))
    weighted = solved(t, b, zp) if itype == 3 else b @ zp
    t.small("the normalisation", adjoint(z) @ weighted - p, 4 * norm(p))


def sygv(t):
    n, uplo, itype = t.size, t.pick("UL"), t.pick([1, 2, 3])
    a, _ = matrices.hermitian(t.kind, n, t.dtype)
    b, _ = matrices.hermitian("clustered", n, t.dtype, definite=True)
    problem = {"itype": itype, "uplo": uplo, "n": n, "a": stored(a, uplo), "b": stored(b, uplo)}
    problem["w"] = t.blank(t.lapack.real, n)
    with_vectors, without = t.pick([("sygvd", "sygv"), ("sygv", "sygvd")], every=2)

    result = t.call(with_vectors, too_graded(t, with_vectors), jobz="V", **problem)
    assert (np.diff(result.w) >= 0).all(), "the eigenvalues do not ascend"
    check_cholesky_factor(t, b, result.b, uplo)
    check_generalized_pairs(t, itype, a, b, result.w, result.a)

    alone = t.call(without, jobz="N", **problem)
    t.agree("eigenvalues", alone.w, result.w)
    t.triangle(alone.a, uplo)
    check_cholesky_factor(t, b, alone.b, uplo)


def partial(t):
    n, uplo, itype = t.size, t.pick("UL"), t.pick([1, 2, 3], every=2)
    a, _ = matrices.hermitian(t.kind, n, t.dtype)
    b, _ = matrices.hermitian("clustered", n, t.dtype, definite=True)
    which = t.pick("IAVII") if t.kind == "plain" and n > 8 else "I"
    first, last = (0, n) if which == "A" else (n // 8, n // 3 + 1)
    square = {"uplo": uplo, "n": n, "a": stored(a, uplo), "w": t.blank(t.lapack.real, n)}

    for name, whole, pair in [
        ("syevx", "syevd", {}),
        ("sygvx", "sygvd", {"itype": itype, "b": stored(b, uplo)}),
    ]:
        w, jobz = t.lapack.on_cpu(whole, jobz="N", **square, **pair).w, t.pick("VVVN")
        gaps = [float(w[i - 1] + w[i]) / 2 if which == "V" else 0.0 for i in (first, last)]
        selection = {"range": which, "vl": gaps[0], "vu": gaps[1], "il": first + 1, "iu": last}
        outputs = {"found": t.blank(t.lapack.integer, 1), "ifail": t.blank(t.lapack.integer, n)}
        outputs["z"] = t.blank(t.dtype, n, last - first)
        result = t.call(name, jobz=jobz, abstol=0.0, **square, **pair, **selection, **outputs)

        assert result.found[0] == last - first, f"found {result.found[0]}"
        values, z = result.w[: last - first], result.z
        t.small("eigenvalues", abs(values - w[first:last]).max(), float(abs(w).max()))
        if pair:
            check_cholesky_factor(t, b, result.b, uplo)
        if jobz == "N":
            assert np.isnan(z).all(), "wrote to z"
            continue
        assert n == 1 or not result.ifail[: last - first].any(), "ifail is not zero"
        if pair:
            check_generalized_pairs(t, itype, a, b, values, z)
        else:
            check_eigenpairs(t, a, values, z)


def decompose(t, a, name, jobs):
    """(u, s, v), with None for what the jobs leave out."""
    (m, n), k = a.shape, min(a.shape)
    flags = {"jobu": jobs[0], "jobvt": jobs[-1]} if name == "gesvd" else {"jobz": jobs}
    if name == "gesdd":
        jobs = 2 * jobs if jobs != "O" else "OS" if m >= n else "SO"
    u = t.blank(t.dtype, *{"A": (m, m), "S": (m, k)}.get(jobs[0], (1, 1)))
    vt = t.blank(t.dtype, *{"A": (n, n), "S": (k, n)}.get(jobs[1], (1, 1)))
    result = t.call(name, **flags, m=m, n=n, a=a, s=t.blank(t.lapack.real, k), u=u, vt=vt)

    def vectors(job, own, overwritten):
        assert job in "AS" or np.isnan(own).all(), "wrote vectors that were not asked for"
        return {"N": None, "O": overwritten}.get(job, own)

    v = vectors(jobs[1], adjoint(result.vt), adjoint(result.a[:k]))
    return vectors(jobs[0], result.u, result.a[:, :k]), result.s, v


def check_singular_triplets(t, a, u, s, v):
    assert (np.diff(s) <= 0).all() and s[-1] >= 0, "the singular values do not descend"
    k, scale = len(s), norm(a)
    a, s = wide(a) / scale, wide(s)[:, None] / scale
    for what, vectors, side in [("U", u, a), ("V", v, adjoint(a))]:
        if vectors is not None:
            t.orthonormal(what, vectors)
            p = t.probe(k)
            error = side @ (adjoint(side) @ (vectors[:, :k] @ p)) - vectors[:, :k] @ (s**2 * p)
            t.small(f"the residual of {what}", error, s[0, 0])
    if u is not None and v is not None:
        p = t.probe(a.shape[1])
        t.small("U S V' - A", u[:, :k] @ (s * (adjoint(v[:, :k]) @ p)) - a @ p, 1)


def svd(t):
    a, values = matrices.general(t.kind, *t.shape(), t.dtype)
    # Neither list has a factor in common with the number of shapes.
    for name, jobs in [
        ("gesdd", t.pick("SAON")),
        ("gesvd", t.pick(["NN", "AA", "SS", "OS", "SO", "NA", "AN", "ON", "NO", "SA", "AS", "NS"])),
    ]:
        u, s, v = decompose(t, a, name, jobs)
        t.agree("singular values", s, values)
        check_singular_triplets(t, a, u, s, v)
        values = s if values is None else values


def complex_vectors(t, v, w):
    """A real routine stores a conjugate pair as its real and its imaginary part."""
    if t.lapack.is_complex:
        return wide(v)
    v, first = v.astype(complex), np.flatnonzero(w.imag > 0)
    v[:, first] += 1j * v[:, first + 1]
    v[:, first + 1] = v[:, first].conj()
    return v


def check_general_eigenpairs(t, a, result, jobs):
    w = wide(result.w if t.lapack.is_complex else result.w + 1j * result.wi)
    if not t.lapack.is_complex:
        first = np.flatnonzero(w.imag > 0)
        assert np.array_equal(np.flatnonzero(w.imag < 0), first + 1), "a pair is out of order"
        assert np.array_equal(w[first].conj(), w[first + 1]), "a pair is not conjugate"
    scale = norm(a)
    a, w = wide(a) / scale, w / scale
    t.small("the sum of eigenvalues", w.sum() - a.trace(), np.sqrt(len(a)))
    t.small("the sum of their squares", (w**2).sum() - (a * a.T).sum(), 2)

    sides = [("VL", result.vl, adjoint(a), w.conj()), ("VR", result.vr, a, w)]
    for job, (what, v, side, values) in zip(jobs, sides, strict=True):
        if job == "N":
            assert np.isnan(v).all(), f"wrote to {what}"
            continue
        v, p = complex_vectors(t, v, w), t.probe(len(a))
        # A left vector is promised a residual of sqrt(n) epsilon. Twice that allows for the probe.
        slack = max(1, 2 * np.sqrt(len(a)) / TOLERANCE) if what == "VL" else 1
        t.small(f"the residual of {what}", side @ (v @ p) - v @ (values[:, None] * p), slack)
        sizes = abs(v)
        t.small(f"a norm in {what}", abs(np.square(sizes).sum(axis=0) - 1).max(), 1)
        largest_real = np.where(v.imag == 0, sizes, 0).max(axis=0)
        t.small(
            f"the largest element's phase in {what}", (sizes.max(axis=0) - largest_real).max(), 1
        )


def geev(t):
    n = t.size
    # "scaled" is a similarity here, which balancing undoes.
    a, _ = matrices.general("plain" if t.kind == "scaled" else t.kind, n, n, t.dtype)
    if t.kind == "scaled":
        sides = matrices.scales(n, t.dtype)
        a = (sides[:, None] * a / sides).astype(t.dtype)
    real, integer = t.lapack.real, t.lapack.integer

    def call(name, jobs, always=(), **more):
        vl, vr = (t.blank(t.dtype, *[n if job == "V" else 1] * 2) for job in jobs)
        values = {"w": t.blank(t.dtype, n), "wi": t.blank(real, n)}
        flags = {"jobvl": jobs[0], "jobvr": jobs[1]}
        doubtful = ["inaccurate"] * (jobs[0] == "V" or n <= 75)
        always = [*always, *["slower"] * (n == 1)]  # the matrix is triangular
        result = t.call(name, doubtful, always, **flags, n=n, a=a, vl=vl, vr=vr, **values, **more)
        check_general_eigenpairs(t, a, result, jobs)
        return result

    if t.pick([True, False]):
        call("geev", t.pick(["NV", "VV", "NN", "VN"], every=2))
        return
    result = call(
        "geevx",
        t.pick(["NV", "VV", "NN"], every=2),
        always=["option"] * (n <= 75),
        balanc="B",
        sense="N",
        **{key: t.blank(integer, 1) for key in ("ilo", "ihi")},
        **{key: t.blank(real, n) for key in ("scale", "rconde", "rcondv")},
        abnrm=t.blank(real, 1),
    )
    assert (result.ilo[0], result.ihi[0]) == (1, n), f"ilo, ihi = {result.ilo}, {result.ihi}"
    assert np.isnan([result.rconde, result.rcondv]).all(), "wrote condition numbers"
    balanced = abs(wide(a)) * result.scale / result.scale[:, None]
    t.agree("abnrm", result.abnrm, balanced.sum(axis=0).max(keepdims=True))


def ggev(t):
    n, jobs = t.size, t.pick(["NV", "VV", "NN", "VN"])
    a, _ = matrices.general("plain" if t.kind == "scaled" else t.kind, n, n, t.dtype)
    b, _ = matrices.general("clustered", n, n, t.dtype)
    vl, vr = (t.blank(t.dtype, *[n if job == "V" else 1] * 2) for job in jobs)
    problem = {"jobvl": jobs[0], "jobvr": jobs[1], "n": n, "a": a, "vl": vl, "vr": vr}
    problem |= {key: t.blank(t.dtype, n) for key in ("w", "beta")}
    problem["wi"] = t.blank(t.lapack.real, n)
    doubtful = ["inaccurate"] * (jobs[0] == "V" or n <= 75)
    result = t.call("ggev", ["inaccurate"], doubtful, **problem, b=b)

    alpha = wide(result.w if t.lapack.is_complex else result.w + 1j * result.wi) / norm(a)
    a, w = wide(a) / norm(a), alpha / result.beta
    assert abs(alpha).max() <= 1 + t.bound and abs(result.beta).max() <= norm(b) * (1 + t.bound)
    trace = t.lapack.on_cpu(
        "gesv", n=n, nrhs=n, a=b, ipiv=t.blank(t.lapack.integer, n), b=a.astype(t.dtype)
    ).b.trace()
    t.small("the sum of eigenvalues", w.sum() - trace, 4 * np.sqrt(n))
    for job, v, turn in zip(jobs, (result.vl, result.vr), (adjoint, np.asarray), strict=True):
        if job == "N":
            assert np.isnan(v).all(), "wrote vectors that were not asked for"
            continue
        v, p = complex_vectors(t, v, w), t.probe(n)
        t.small("a peak", abs((abs(v.real) + abs(v.imag)).max(axis=0) - 1).max(), 1)
        error = turn(a) @ (v @ p) - turn(b) @ (v @ (turn(w)[:, None] * p))
        t.small("the residual", error, norm(v) / np.sqrt(n))

    if t.kind == "plain" and t.turn == 0 and 75 < n < 300:
        for hard in ("condition", "deficient"):
            result = t.lapack("ggev", **problem, b=matrices.general(hard, n, n, t.dtype)[0])
            assert result.route != "gpu", f"B is {hard}"
