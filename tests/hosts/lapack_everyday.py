"""The everyday functions of numpy.linalg or scipy.linalg, checked by residuals.

lapack_everyday.py SIZE numpy|scipy
"""

import importlib
import sys

import numpy as np

from lapack_matrices import normal
from lapack_trial import adjoint, norm
from operands import DTYPES

n, package = int(sys.argv[1]), sys.argv[2]
linalg = importlib.import_module(f"{package}.linalg")


def near(x, y):
    assert norm(x - y) <= 30 * n * np.finfo(x.dtype).eps * norm(y), x.dtype


for dtype in DTYPES.values():
    a, tall, x = (normal(dtype, m, k) / (8 * m) ** 0.5 for m, k in [(n, n), (2 * n, n), (n, 3)])
    identity = np.eye(n, dtype=dtype)
    h = a + adjoint(a)
    a, s = a + 2 * identity, h + 4 * identity

    near(linalg.solve(a, a @ x), x)
    near(linalg.inv(a) @ a, identity)
    near(linalg.pinv(tall) @ tall, identity)
    near(linalg.lstsq(tall, tall @ x, None)[0], x)
    q, r = linalg.qr(tall)
    near(q @ r, tall)
    w, v = linalg.eigh(h)
    near(v * w @ adjoint(v), h)
    w, v = linalg.eig(a)
    near(v * w, a @ v)
    u, w, vt = linalg.svd(tall, full_matrices=False)
    near(u * w @ vt, tall)
    r = linalg.cholesky(s)
    near(r @ adjoint(r) if package == "numpy" else adjoint(r) @ r, s)
    if package == "scipy":
        near(linalg.lu_solve(linalg.lu_factor(a), a @ x), x)
        near(linalg.cho_solve((r, False), s @ x), x)
        near(linalg.solve_triangular(r, r @ x), x)
        w, v = linalg.eigh(h, s)
        near(s @ v * w, h @ v)
        w, v = linalg.eigh(h, s, subset_by_index=(0, 9))
        near(s @ v * w, h @ v)
        w, v = linalg.eig(a, s)
        near(s @ v * w, a @ v)
        lower, blocks, _ = linalg.ldl(h)
        near(lower @ blocks @ adjoint(lower), h)
        near(h @ linalg.solve(h, h @ x, assume_a="her"), h @ x)
        q, r, order = linalg.qr(tall, pivoting=True)
        near(q @ r, tall[:, order])
        near(linalg.lstsq(tall, tall @ x, lapack_driver="gelsy")[0], x)
        form, q = linalg.hessenberg(a, calc_q=True)
        near(q @ form @ adjoint(q), a)
        near(linalg.solve_sylvester(a, s, a @ h + h @ s), h)
print("right")
