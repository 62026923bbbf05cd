"""Checks of the steps before and after a Schur form."""

import numpy as np

import lapack_matrices as matrices
from lapack_trial import norm, op, wide


def hessenberg(t):
    n = t.size
    low, high = t.pick([(0, n), (0, n), (n // 5, n - n // 4)])
    a, _ = matrices.general(t.kind, n, n, t.dtype)
    rows, cols = np.indices(a.shape)
    a[(rows > cols) & ((cols < low) | (rows >= high))] = 0
    core, empty = {"n": n, "ilo": low + 1, "ihi": high}, ["empty"] * (high - low <= 1)

    result = t.call("gehrd", ["range"], empty, **core, a=a, tau=t.blank(t.dtype, n - 1))
    assert not result.tau[:low].any() and not result.tau[high - 1 :].any(), "tau is not zero"
    h, p = wide(np.triu(result.a, -1)), t.probe(n)
    assert not h.diagonal(-1)[low : high - 1].imag.any(), "the subdiagonal is not real"
    reflectors = core | {"a": np.where(rows > cols + 1, result.a, np.nan), "tau": result.tau}
    expected = t.lapack.on_cpu("orghr", **reflectors).a
    t.small("A Q - Q H", a @ (expected @ p) - expected @ (h @ p), norm(a))
    t.orthonormal("Q", expected)
    t.small("Q", (t.call("orghr", always=empty, **reflectors).a - expected) @ p, norm(p))


def faint_column(t):
    """Forsythe's matrix, with a corner whose square underflows."""
    n, a = t.size, np.eye(t.size, k=1, dtype=t.dtype)
    a[-1, 0] = matrices.magnitude("tiny", t.dtype)
    result = t.lapack("gehrd", n=n, ilo=1, ihi=n, a=a, tau=t.blank(t.dtype, n - 1))
    assert result.route == "range", "was offloaded"
    t.small("the subdiagonal", abs(result.a[1, 0]) / a[-1, 0].real - 1, 1)


def schur_form(t, n, shift):
    """It has blocks of both orders in a real type."""
    a = np.triu(matrices.normal(t.dtype, n, n)) / (2 * n) ** 0.5
    a[np.diag_indices(n)] += shift * (1 + matrices.spectrum(t.kind, n, t.dtype))
    if not t.lapack.is_complex:
        first = 2 * np.flatnonzero(matrices.random.random(n // 2) < 0.7) + (n % 2) * (t.turn % 2)
        a[first + 1, first + 1] = a[first, first]
        a[first + 1, first] = -a[first, first + 1] * matrices.random.uniform(0.1, 9, len(first))
    return a * t.dtype.type(matrices.magnitude(t.kind, t.dtype))


def sylvester(t):
    m, n = t.shape()
    flags = "NC" if t.lapack.is_complex else "NTC"
    trana, tranb, sign = t.pick(flags), t.pick(flags[::-1], every=2), t.pick([1, -1, -1, 1])
    a, b = schur_form(t, m, 1), schur_form(t, n, sign)
    c = matrices.normal(t.dtype, m, n) * t.dtype.type(matrices.magnitude(t.kind, t.dtype))
    problem = {"trana": trana, "tranb": tranb, "isgn": sign, "m": m, "n": n, "c": c}
    for key, form in (("a", a), ("b", b)):
        problem[key] = np.where(np.tri(len(form), k=t.lapack.is_complex - 2), 7 * form.max(), form)

    result = t.call("trsyl", **problem, scale=t.blank(t.lapack.real, 1))
    x, p = wide(result.c) / result.scale[0], t.probe(n)
    error = op(trana, a) @ (x @ p) + sign * x @ (op(tranb, b) @ p) - c @ p
    t.small("the residual", error, (norm(a) + norm(b)) * norm(x) / np.sqrt(t.size))


def hard_sylvester(t):
    """LAPACK perturbs a common eigenvalue, scales a huge solution, and takes any subdiagonal."""
    n, huge = t.size, float(np.finfo(t.dtype).max)
    a, c = schur_form(t, n, 1), matrices.normal(t.dtype, n, n)
    problem = {"trana": "N", "tranb": "N", "m": n, "n": n, "scale": t.blank(t.lapack.real, 1)}
    cases = [("info", -1, a, c), ("range", 1, a / 1024, c * (huge / 16))]
    cases += [("option", 1, a + np.eye(n, k=-1, dtype=t.dtype) / 8, c)] * (not t.lapack.is_complex)
    for reason, sign, form, sides in cases:
        given = problem | {"isgn": sign, "a": form, "b": form, "c": sides}
        ours, theirs = t.lapack("trsyl", **given), t.lapack.on_cpu("trsyl", **given)
        assert (ours.route, ours.info, ours.scale) == (reason, theirs.info, theirs.scale)
        assert np.array_equal(ours.c, theirs.c, equal_nan=True), "X is not the CPU's"
