"""Runs structured matrices through every LAPACK routine, and compares each error with the CPU's.

lapack_hunt.py LETTER:FAMILY:KIND:SIZE:SEED...

Prints a line of JSON for each call: where it ran, and each error with the CPU's, in units of eps.
"""

import json
import sys
from types import SimpleNamespace

import numpy as np

import lapack_structures as structures
from lapack_calls import Lapack
from lapack_linear import reflect
from lapack_spectral import complex_vectors
from lapack_trial import adjoint, norm, op, wide


def share(error, scale):
    return norm(error) / norm(scale) if np.any(error) else 0.0


def lengths(a):
    """Of the columns, with 1 for a column of zeros."""
    sizes = np.sqrt(np.square(abs(a)).sum(axis=0))
    return np.where(sizes > 0, sizes, 1)[:, None]


class Hunt:
    """One case. The matrices that it keeps are in double precision and of moderate magnitude."""

    def __init__(self, case, libraries):
        letter, _, self.kind, size, seed = case.split(":")
        self.case, self.n = case, int(size)
        self.lapack, self.exact = libraries[letter], libraries["z" if letter in "cz" else "d"]
        self.dtype, self.blank = self.lapack.scalar, self.lapack.blank
        self.source = structures.Structures(self.dtype, int(seed))
        self.scale = structures.magnitude(self.kind, self.dtype)

    def pick(self, options):
        return options[self.source.random.integers(len(options))]

    def shape(self):
        n = self.n
        return self.pick([(n, n), (n, n * 3 // 4), (n * 3 // 4, n), (n, n // 3), (n // 3, n)])

    def rounded(self, a):
        return wide(a.astype(self.dtype))

    def matrix(self, make, *sizes):
        return self.rounded(make(self.source, self.kind, *sizes))

    def given(self, a):
        return (a * self.scale).astype(self.dtype)

    def probe(self, rows, cols=4):
        return self.rounded(self.source.dense(rows, cols))

    def on_cpu(self, name, lapack=None, **arguments):
        return (lapack or self.lapack).on_cpu(name, **arguments)

    def compare(self, name, errors, **arguments):
        """`errors` measures a result. Returns the CPU's, or None if that is not a success."""
        theirs, ours = self.on_cpu(name, **arguments), self.lapack(name, **arguments)
        pairs = {"info": [(ours.info != theirs.info) / self.lapack.eps, 0]}
        if ours.info == theirs.info <= (name == "pstrf") and ours.route == "gpu":
            expected = errors(theirs)
            for key, error in errors(ours).items():
                pairs[key] = [error / self.lapack.eps, expected[key] / self.lapack.eps]
        line = {"case": self.case, "call": self.lapack.latest, "route": ours.route, "errors": pairs}
        print(json.dumps(line | {"routine": self.lapack.full_name(name)}), flush=True)
        return theirs if theirs.info == 0 else None

    def solves(self, a, b):
        return lambda r: {"residual": share(b - a @ r.b, abs(a) @ abs(r.b) + abs(b))}

    def inverts(self, a, complete=lambda x: x):
        def errors(result):
            x, p = complete(wide(result.a)) * self.scale, probe / lengths(a)
            return {"residual": share(x @ (a @ p) - p, abs(x) @ (abs(a) @ abs(p)))}

        probe = self.probe(len(a))
        return errors

    def estimates(self, name, a, factors, **option):
        """Rounding may end the search at another column, so only a gross difference counts."""
        problem = {"n": len(a), "a": factors, "rcond": self.blank(self.lapack.real, 1), **option}
        problem["anorm"] = float(abs(a).sum(axis=0).max() * self.scale)
        expected = self.on_cpu(name, **problem).rcond[0] + self.lapack.eps

        def errors(result):
            return {
                "rcond": float(not 1 / 3 <= (result.rcond[0] + self.lapack.eps) / expected <= 3)
            }

        self.compare(name, errors, **problem)

    def reflect(self, factors, x, trans="N"):
        """Q x or Q' x, in extended precision."""
        return wide(reflect(factors, x.astype(np.result_type(x, np.longdouble)), trans)).astype(
            self.exact.scalar
        )

    def orthonormal(self, q, probe):
        p = probe[: q.shape[1]]
        return share(adjoint(q) @ (q @ p) - p, p)

    def singular_values(self, a):
        """Accurate to a few eps of the largest, and for a graded matrix, of each."""
        a = a if len(a) >= a.shape[1] else adjoint(a)
        (m, n), blank, graded = a.shape, self.exact.blank, self.kind in structures.GRADED
        a = a[np.argsort(-lengths(a.T)[:, 0])][:, np.argsort(-lengths(a)[:, 0])].astype(
            self.exact.scalar
        )
        vectors = {"u": blank(a.dtype, m, n), "vt": blank(a.dtype, n, n), "s": blank(float, n)}
        result = self.on_cpu("gesdd", self.exact, jobz="SN"[graded], m=m, n=n, a=a, **vectors)
        u, v = result.u, adjoint(result.vt)
        return (
            result.s
            if graded
            else abs((u.conj() * (a @ v)).sum(axis=0)) / (lengths(u) * lengths(v))[:, 0]
        )

    def eigenvalues(self, a):
        """The same, ascending."""
        n, blank = len(a), self.exact.blank
        a = a.astype(self.exact.scalar)
        if self.kind in structures.GRADED:
            order = np.argsort(-a.diagonal().real)
            r = self.on_cpu("potrf", self.exact, uplo="U", n=n, a=a[np.ix_(order, order)]).a
            return np.square(self.singular_values(np.triu(r)))[::-1]
        v = self.on_cpu("syevd", self.exact, jobz="V", uplo="L", n=n, a=a, w=blank(float, n)).a
        return np.sort((v.conj() * (a @ v)).sum(axis=0).real / np.square(lengths(v))[:, 0])

    def value_errors(self, found, expected):
        error = abs(wide(found) / self.scale - expected)
        errors = {"values": float(error.max() / abs(expected).max())}
        if self.kind in structures.GRADED:  # no more than all digits can be lost
            errors["small values"] = min(float((error / expected).max()), 1)
        return errors


def lu(h):
    def factored(a):
        def errors(result):
            k, order, p = min(a.shape), np.arange(len(a)), probe[: a.shape[1]] / lengths(a)
            for row, pivot in enumerate(result.ipiv - 1):
                order[row], order[pivot] = order[pivot], order[row]
            lower = np.tril(wide(result.a[:, :k]), -1) + np.eye(len(a), k)
            upper = np.triu(wide(result.a[:k])) / h.scale
            return {"factors": share(lower @ (upper @ p) - (a @ p)[order], a @ p)}

        return errors

    n, probe, (rows, cols) = h.n, h.probe(h.n), h.shape()
    a, pivots = h.matrix(structures.general, rows, cols), h.blank(h.lapack.integer, n)
    h.compare("getrf", factored(a), m=rows, n=cols, a=h.given(a), ipiv=pivots[: min(rows, cols)])

    a, b, trans = h.matrix(structures.general, n, n), h.probe(n, h.pick([1, 40])), h.pick("NTC")
    sides = {"n": n, "nrhs": b.shape[1], "b": h.given(b)}
    if factors := h.compare("gesv", h.solves(a, b), **sides, a=h.given(a), ipiv=pivots):
        given = {"a": factors.a, "ipiv": factors.ipiv}
        h.compare("getrs", h.solves(op(trans, a), b), trans=trans, **sides, **given)
        h.compare("getri", h.inverts(a), n=n, **given)
        h.estimates("gecon", a, factors.a, norm="1")


def cholesky(h):
    def upper(t):
        return np.triu(t) if uplo == "U" else adjoint(np.tril(t))

    def factored(result):
        r, roots = upper(wide(result.a)) / np.sqrt(h.scale), np.sqrt(a.diagonal().real)[:, None]
        p = probe / roots
        return {"factor": share((adjoint(r) @ (r @ p) - a @ p) / roots, a @ p / roots)}

    def mirrored(t):
        return upper(t) + adjoint(np.triu(upper(t), 1))

    def multiplied(result):
        r = upper(wide(factor.a)) / np.sqrt(h.scale)
        rows = np.linalg.norm(r, axis=1)[:, None]
        expected = r @ (adjoint(r) @ (probe / rows)) / rows
        found = mirrored(wide(result.a)) / h.scale @ (probe / rows) / rows
        return {"product": share(found - expected, expected)}

    n, uplo, probe = h.n, h.pick("UL"), h.probe(h.n)
    a, b = h.matrix(structures.definite, n), h.probe(n, h.pick([1, 40]))
    square, sides = {"uplo": uplo, "n": n}, {"nrhs": b.shape[1], "b": h.given(b)}
    h.compare("posv", h.solves(a, b), **square, **sides, a=h.given(a))
    if factor := h.compare("potrf", factored, **square, a=h.given(a)):
        h.compare("potrs", h.solves(a, b), **square, **sides, a=factor.a)
        h.compare("potri", h.inverts(a, mirrored), **square, a=factor.a)
        h.compare("lauum", multiplied, **square, a=factor.a)
        h.estimates("pocon", a, factor.a, uplo=uplo)

        part, trans = np.triu if uplo == "U" else np.tril, h.pick("NTC")
        t = h.rounded(part(wide(factor.a)) / np.sqrt(h.scale))
        square |= {"diag": "N", "a": h.given(t)}
        h.compare("trtrs", h.solves(op(trans, t), b), trans=trans, **square, **sides)
        h.compare("trtri", h.inverts(t, part), **square)
        h.estimates("trcon", t, square["a"], norm=h.pick("1I"), uplo=uplo, diag="N")


def qr(h):
    def factored(result):
        p, r = probe[:n] / lengths(a), np.triu(wide(result.a)) / h.scale
        back = h.reflect(result, h.reflect(result, probe[:m]), "C")
        return {
            "factors": share(h.reflect(result, r @ p) - a @ p, a @ p),
            "Q": share(back - probe[:m], probe[:m]),
        }

    def formed(result):
        p = np.pad(probe[:k], [(0, m - k), (0, 0)])
        return {"Q": share(result.a @ p[:k] - h.reflect(factors, p), p)}

    def reflected(result):
        return {
            "product": share(
                (result.c if side == "L" else adjoint(result.c))[:, :2] - expected, c[:, :2]
            )
        }

    (m, n), probe = h.shape(), h.probe(h.n, 1)
    a, k = h.matrix(structures.general, m, n), min(m, n)
    factors = h.compare("geqrf", factored, m=m, n=n, a=h.given(a), tau=h.blank(h.dtype, k))
    reflectors = {"k": k, "a": factors.a[:, :k], "tau": factors.tau}
    h.compare("orgqr", formed, m=m, n=k, **reflectors)

    c, side, trans = h.probe(m, 30), h.pick("LR"), h.pick(["N", "TC"[h.lapack.is_complex]])
    expected = h.reflect(factors, c[:, :2], "N" if (trans == "N") == (side == "L") else "C")
    given = (c if side == "L" else adjoint(c)).astype(h.dtype)
    h.compare(
        "ormqr",
        reflected,
        side=side,
        trans=trans,
        m=len(given),
        n=given.shape[1],
        c=given,
        **reflectors,
    )


def least_squares(h):
    def solved(result):
        x = wide(result.b[:n])
        return {
            "normal equations": share(
                adjoint(a) @ (b[:m] - a @ x), norm(a) * (norm(a) * norm(x) + norm(b))
            )
        }

    def solved_by_svd(result):
        rank = sum(values > rcond * values[0])
        clear = not any(abs(values / values[0] / rcond - 1) < 0.1)
        return (
            solved(result)
            | h.value_errors(result.s, values)
            | {"rank": float(clear and result.rank[0] != rank)}
        )

    m, n = h.shape()
    a, b = h.matrix(structures.general, m, n), h.probe(max(m, n), 2)
    problem = {"m": m, "n": n, "nrhs": 2, "a": h.given(a), "b": h.given(b)}
    h.compare("gels", solved, trans="N", **problem)

    values, rcond = h.singular_values(a), h.lapack.eps * h.n
    outputs = {"s": h.blank(h.lapack.real, min(m, n)), "rank": h.blank(h.lapack.integer, 1)}
    h.compare("gelsd", solved_by_svd, rcond=rcond, **problem, **outputs)


def symmetric(h, names=("syevd", "syevr")):
    def errors(result):
        found = h.value_errors(result.w, values)
        if jobz == "V":
            v, w = (
                wide(result.z if name == "syevr" else result.a),
                wide(result.w)[:, None] / h.scale,
            )
            found["residual"] = share(a @ (v @ probe) - v @ (w * probe), a @ probe)
            found["orthogonality"] = h.orthonormal(v, probe)
            if h.kind in structures.GRADED:
                roots = np.sqrt(values)[:, None]
                white = adjoint(v) @ (a @ (v @ (probe / roots))) / roots
                found["small vectors"] = min(share(white - probe, probe), 1)
        return found

    n, probe, integer = h.n, h.probe(h.n), h.lapack.integer
    a = h.matrix(structures.hermitian, n)
    values = h.eigenvalues(a)
    problem = {"n": n, "a": h.given(a), "w": h.blank(h.lapack.real, n), "z": h.blank(h.dtype, n, n)}
    problem |= {"range": "A", "vl": 0.0, "vu": 0.0, "il": 1, "iu": n, "abstol": 0.0}
    problem |= {"found": h.blank(integer, 1), "isuppz": h.blank(integer, 2 * n)}
    for name, jobz in [*((name, "V") for name in names), (h.pick(names), "N")]:
        wanted = dict(h.lapack.parameters(name))
        h.compare(
            name,
            errors,
            jobz=jobz,
            uplo=h.pick("UL"),
            **{key: problem[key] for key in problem if key in wanted},
        )


def generalized(h, name="sygvd"):
    def errors(result):
        v, w = wide(result.a), wide(result.w)[:, None] / h.scale
        return {
            "residual": share(a @ (v @ probe) - b @ (v @ (w * probe)), a @ probe),
            "orthogonality": share(adjoint(v) @ (b @ (v @ probe)) - probe, probe),
        }

    n, probe = h.n, h.probe(h.n)
    a = h.matrix(structures.hermitian, n)
    b = h.rounded(structures.definite(h.source, h.pick(["laplacian", "equicorrelated"]), n))
    problem = {"n": n, "a": h.given(a), "b": b.astype(h.dtype), "w": h.blank(h.lapack.real, n)}
    h.compare(name, errors, itype=1, jobz="V", uplo=h.pick("UL"), **problem)


def svd(h, name="gesdd"):
    def errors(result):
        found = h.value_errors(result.s, values)
        if job == "S":
            u, s, v = wide(result.u), wide(result.s)[:, None] / h.scale, wide(adjoint(result.vt))
            found["residual"] = share(
                u @ (s * (adjoint(v) @ probe[:n])) - a @ probe[:n], a @ probe[:n]
            )
            found["orthogonality"] = max(h.orthonormal(u, probe), h.orthonormal(v, probe))
        return found

    (m, n), probe = h.shape(), h.probe(h.n)
    a, k = h.matrix(structures.general, m, n), min(m, n)
    values = h.singular_values(a)
    outputs = {
        "s": h.blank(h.lapack.real, k),
        "u": h.blank(h.dtype, m, k),
        "vt": h.blank(h.dtype, k, n),
    }
    for job in "SN":
        flags = {"jobz": job} if name == "gesdd" else {"jobu": job, "jobvt": job}
        h.compare(name, errors, **flags, m=m, n=n, a=h.given(a), **outputs)


def iterations(h):
    """The routines that take the CPU longest."""
    symmetric(h, ["syev"])
    generalized(h, "sygv")
    svd(h, "gesvd")


def nonsymmetric(h):
    def errors(result):
        w = wide(result.w if h.lapack.is_complex else result.w + 1j * result.wi)[:, None] / h.scale
        found = {"trace": share(w.sum() - a.trace(), abs(w).sum() + norm(a))}
        if covariance:
            found |= h.value_errors(np.sort(result.w.real), values)
        if jobvr == "V":
            v = complex_vectors(h, result.vr, w[:, 0])
            found["residual"] = share(a @ (v @ probe) - v @ (w * probe), a @ probe)
        return found

    n, probe, real = h.n, h.probe(h.n), h.lapack.real
    covariance = h.kind in ("falling_columns", "units", "zero_columns")
    a = h.matrix(structures.hermitian, n) if covariance else h.matrix(structures.general, n, n)
    values = h.eigenvalues(a) if covariance else None
    problem = {"n": n, "a": h.given(a), "w": h.blank(h.dtype, n), "wi": h.blank(real, n)}
    problem |= {"jobvl": "N", "vl": h.blank(h.dtype, 1, 1), "vr": h.blank(h.dtype, n, n)}
    expert = {key: h.blank(real, n) for key in ("scale", "abnrm", "rconde", "rcondv")}
    expert |= {key: h.blank(h.lapack.integer, 1) for key in ("ilo", "ihi")}
    for name, jobvr in zip(["geev", "geevx"], h.pick(["VN", "NV"]), strict=True):
        more = expert | {"balanc": "B", "sense": "N"} if name == "geevx" else {}
        h.compare(name, errors, jobvr=jobvr, **problem, **more)


def pairs(h):
    def errors(result):
        alpha = wide(result.w if h.lapack.is_complex else result.w + 1j * result.wi) / h.scale
        w = alpha / result.beta
        v = complex_vectors(h, result.vr, w)
        sizes = lengths(v)[:, 0] * (norm(a) + abs(w) * norm(b))
        return {"residual": float(np.max(np.linalg.norm(a @ v - b @ v * w, axis=0) / sizes))}

    n, a = h.n, h.matrix(structures.general, h.n, h.n)
    b = h.rounded(structures.definite(h.source, h.pick(["laplacian", "banded", "circulant"]), n))
    problem = {"n": n, "a": h.given(a), "b": b.astype(h.dtype), "wi": h.blank(h.lapack.real, n)}
    problem |= {"w": h.blank(h.dtype, n), "beta": h.blank(h.dtype, n)}
    vectors = {"vl": h.blank(h.dtype, 1, 1), "vr": h.blank(h.dtype, n, n)}
    h.compare("ggev", errors, jobvl="N", jobvr="V", **problem, **vectors)


def indefinite(h):
    def mirrored(t):
        half = np.triu(t, 1) if uplo == "U" else np.tril(t, -1)
        return half + (adjoint(half) if h.lapack.hermitian else half.T) + np.diag(t.diagonal())

    def factored(result):
        given = {"a": result.a, "ipiv": result.ipiv}
        return h.solves(a, b)(h.on_cpu("sytrs", **square, **sides, **given))

    n, uplo, b = h.n, h.pick("UL"), h.probe(h.n, h.pick([1, 40]))
    square, sides = {"uplo": uplo, "n": n}, {"nrhs": b.shape[1], "b": h.given(b)}
    for _ in h.lapack.symmetries():
        a = h.matrix(structures.hermitian, n)
        if h.kind != "units" and h.pick([False, False, True]):  # a saddle point
            a[-n // 3 :, -n // 3 :] = 0
        a = mirrored(a)
        problem = square | {"a": h.given(a), "ipiv": h.blank(h.lapack.integer, n)}
        h.compare("sysv", h.solves(a, b), **problem, **sides)
        if factors := h.compare("sytrf", factored, **problem):
            given = {"a": factors.a, "ipiv": factors.ipiv}
            h.compare("sytrs", h.solves(a, b), **square, **sides, **given)
            h.compare("sytri", h.inverts(a, mirrored), **square, **given)
            h.estimates("sycon", a, factors.a, uplo=uplo, ipiv=factors.ipiv)


def pivoted(h):
    def cholesky_errors(result):
        rank, order = result.rank[0], result.jpvt - 1
        r = wide(np.triu(result.a) if uplo == "U" else adjoint(np.tril(result.a)))[:rank]
        left, p = s[np.ix_(order, order)] * h.scale, probe[: h.n]
        return {"factor": share(adjoint(r) @ (r @ p) - left @ p, left @ p)}

    def qr_errors(result):
        moved, r = a[:, result.jpvt - 1], np.triu(wide(result.a)) / h.scale
        p, sizes = probe[:n] / lengths(moved), abs(r.diagonal())
        left = np.sqrt(np.cumsum(np.square(abs(r))[::-1], axis=0)[::-1]).max(axis=1)[:k]
        return {
            "factors": share(h.reflect(result, r @ p) - moved @ p, moved @ p),
            "pivots": float((left > (1 + 16 * np.sqrt(h.lapack.eps)) * sizes).any()),
        }

    def blocked_errors(result):
        given = {"k": k, "nb": nb, "a": result.a[:, :k], "t": result.t, "side": "L", "trans": "N"}
        p = probe[:n] / lengths(a)
        c = (np.triu(wide(result.a)) / h.scale @ p).astype(h.dtype)
        return {"factors": share(h.on_cpu("gemqrt", m=m, n=1, c=c, **given).c - a @ p, a @ p)}

    def solved(result):
        x = wide(result.b[:n])
        size = norm(a) * (norm(a) * norm(x) + norm(b))
        return {"normal equations": share(adjoint(a) @ (b[:m] - a @ x), size)}

    (m, n), probe, uplo, integer = h.shape(), h.probe(h.n, 1), h.pick("UL"), h.lapack.integer
    s = h.matrix(
        structures.hermitian if h.kind in structures.COVARIANCES else structures.definite, h.n
    )
    outputs = {"jpvt": h.blank(integer, h.n), "rank": h.blank(integer, 1)}
    h.compare("pstrf", cholesky_errors, uplo=uplo, n=h.n, a=h.given(s), tol=-1.0, **outputs)

    a, b, k = h.matrix(structures.general, m, n), h.probe(max(m, n), 2), min(m, n)
    problem, free, nb = {"m": m, "n": n, "a": h.given(a)}, np.zeros(n, integer), min(36, k)
    h.compare("geqp3", qr_errors, **problem, jpvt=free, tau=h.blank(h.dtype, k))
    h.compare("geqrt", blocked_errors, **problem, nb=nb, t=h.blank(h.dtype, nb, k))
    sides = {"nrhs": 2, "b": h.given(b), "rcond": h.lapack.eps * h.n}
    h.compare("gelsy", solved, **problem, **sides, jpvt=free, rank=h.blank(integer, 1))


def schur(h):
    def reflectors(result):
        return SimpleNamespace(a=result.a[1:, :-1], tau=result.tau)

    def reflected(result, x):
        return np.vstack([x[:1], h.reflect(reflectors(result), x[1:])])

    def reduced(result):
        form = np.triu(wide(result.a), -1) / h.scale
        error = a @ reflected(result, probe) - reflected(result, form @ probe)
        return {"similarity": share(error, a)}

    def formed(result):
        return {"Q": share(result.a @ probe - reflected(factors, probe), probe)}

    def solved(result):
        x, (left, right) = wide(result.c) / result.scale[0], (op(flag, t) for flag in flags)
        return {
            "residual": share(left @ x + x @ right - a, abs(left) @ abs(x) + abs(x) @ abs(right))
        }

    n, probe = h.n, h.probe(h.n, 1)
    a, core = h.matrix(structures.general, n, n), {"n": n, "ilo": 1, "ihi": n}
    factors = h.compare("gehrd", reduced, **core, a=h.given(a), tau=h.blank(h.dtype, n - 1))
    h.compare("orghr", formed, **core, a=factors.a, tau=factors.tau)

    # A stable system's Lyapunov equation, and its like.
    t = np.triu(a, h.lapack.is_complex - 1) - 2 * abs(a).sum(axis=0).max() * np.eye(n)
    t[2::2, 1::2][np.diag_indices((n - 1) // 2)] = 0
    t = h.rounded(t)
    flags, given = (
        h.pick(["NC", "CN", "NN", "CC"]),
        {"a": h.given(t), "b": h.given(t), "c": h.given(a)},
    )
    options = {"trana": flags[0], "tranb": flags[1], "isgn": 1, "scale": h.blank(h.lapack.real, 1)}
    h.compare("trsyl", solved, m=n, n=n, **given, **options)


FAMILIES = [lu, cholesky, qr, least_squares, symmetric, generalized, svd, iterations, nonsymmetric]
FAMILIES += [pairs, indefinite, pivoted, schur]


def main():
    libraries = {letter: Lapack(letter, isolated=True) for letter in "sdcz"}
    functions = {family.__name__: family for family in FAMILIES}
    with np.errstate(all="ignore"):
        for case in sys.argv[1:]:
            functions[case.split(":")[1]](Hunt(case, libraries))
        # The card must have survived all that.
        lu(Hunt("d:lu:dense:100:0", libraries))
    for library in libraries.values():
        print(*library.warnings, sep="\n", file=sys.stderr, end="")


if __name__ == "__main__":
    main()
