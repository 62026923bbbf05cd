"""Saves eigenvectors and singular vectors. lapack_signs.py FILE SIZE"""

import sys

import numpy as np
import scipy.linalg

random = np.random.default_rng(2)
n, results = int(sys.argv[2]), {}

# Its vectors are symmetric or antisymmetric, so each has two largest components.
toeplitz = scipy.linalg.toeplitz(random.standard_normal(n))
real, imaginary = random.standard_normal((2, n, n))
for name, a in {"toeplitz": toeplitz, "real": real, "complex": real + 1j * imaginary}.items():
    h = a + a.conj().T
    for driver in "ev", "evd", "evr", "evx":
        results[name, driver] = scipy.linalg.eigh(h, driver=driver, lower=driver == "evd")
    results[name, "part"] = scipy.linalg.eigh(h, subset_by_index=(3, 20))
    results[name, "pair"] = scipy.linalg.eigh(h, np.eye(n) + 1 / n)
    results[name, "part of a pair"] = scipy.linalg.eigh(
        h, np.eye(n) + 1 / n, subset_by_index=(0, 9)
    )
    results[name, "general pair"] = scipy.linalg.eig(a, np.eye(n) + 1 / n)
    results[name, "svd"] = np.linalg.svd(a)
    results[name, "tall"] = scipy.linalg.svd(a[:, 1:], lapack_driver="gesvd")
    results[name, "wide"] = np.linalg.svd(a[1:])
    results[name, "eig"] = np.linalg.eig(a)
    results[name, "both sides"] = scipy.linalg.eig(a, left=True)
    results[name, "eigvals"] = [np.linalg.eigvals(a)]

# Equal real parts, equal moduli, and components of one size.
results["skew", "eig"] = np.linalg.eig(real - real.T)
results["shift", "eig"] = np.linalg.eig(np.roll(np.eye(n), 1, 0))
results["circulant", "eig"] = np.linalg.eig(scipy.linalg.circulant(real[0] + 1j * real[1]))
kernel = scipy.linalg.toeplitz(0.5 ** np.arange(400 if n > 100 else n)).astype(np.complex64)
results["single", "eig"] = scipy.linalg.eig(kernel)
results["sample", "normal"] = [random.multivariate_normal(np.zeros(n), real @ real.T + np.eye(n))]
np.savez(
    sys.argv[1], **{f"{key} {i}": x for key, parts in results.items() for i, x in enumerate(parts)}
)
