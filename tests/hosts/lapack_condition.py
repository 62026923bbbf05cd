"""Prints gecon's and pocon's estimates for factors that NumPy makes the same way in every run."""

import sys

import numpy as np
from scipy.linalg import get_lapack_funcs

random = np.random.default_rng(5)
for dtype in "fdFD":
    for n in map(int, sys.argv[1:]):
        for spread in (0, 2):
            a = random.uniform(-1, 1, (n, n)) + 1j * random.uniform(-1, 1, (n, n))
            a = (a if dtype in "FD" else a.real) * 2 / np.sqrt(n)
            a[np.diag_indices(n)] = np.logspace(0, -spread, n) * (2 if spread == 0 else 200)
            a = a.astype(dtype)
            gecon, pocon = get_lapack_funcs(("gecon", "pocon"), (a,))
            answers = [gecon(a, 3.0, norm=norm) for norm in "1I"]
            answers += [pocon(a, 3.0, uplo=uplo) for uplo in "UL"]
            assert all(info == 0 for _, info in answers)
            print(*(float(rcond) for rcond, _ in answers))
