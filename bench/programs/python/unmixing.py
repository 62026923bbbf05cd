"""Splits the spectra of an image into those of pure substances, by non-negative factorization."""

import numpy as np
from common import check, pick, relative_error, rng
from sklearn.decomposition import NMF

pixels, channels, substances = pick((200, 80, 4), (20000, 1000, 12), (100000, 2000, 12))
peaks = rng.random((substances, 5, 1))
pure = np.exp(-(((np.linspace(0, 1, channels) - peaks) / 0.02) ** 2)).sum(axis=1)
amounts = rng.dirichlet(np.full(substances, 0.3), pixels)
spectra = amounts @ pure + rng.uniform(0, 0.01, (pixels, channels))

model = NMF(substances, random_state=1)
found = model.fit_transform(spectra)

check(residual=(relative_error(found[::20] @ model.components_, spectra[::20]), 0.03))
