"""Fits a Gaussian process by maximum likelihood, and predicts with error bars."""

import numpy as np
from common import check, pick, relative_error, rng
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

n = pick(120, 1250, 3100)
noise = 0.1
x = rng.uniform(-1, 1, (2 * n, 3))
y = np.sin(3 * x[:, 0]) + x[:, 1] * np.cos(2 * x[:, 2]) + rng.normal(0, noise, 2 * n)

model = GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(0.1)).fit(x[:n], y[:n])
mean, deviation = model.predict(x[n:], return_std=True)

check(
    residual=(relative_error(model.kernel_(x[:n]) @ model.alpha_, y[:n]), 1e-6),
    noise=(abs(np.sqrt(model.kernel_.k2.noise_level) / noise - 1), 5 / np.sqrt(n)),
    error_bars=(abs(np.std((y[n:] - mean) / deviation) - 1), 5 / np.sqrt(n)),
)
