"""Fits a classifier to correlated features, and chooses its penalty on held-out rows."""

import numpy as np
from common import check, pick, rng
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

samples, features = pick((1000, 40), (40000, 1000), (160000, 2500))
x = rng.standard_normal((samples, 20)) @ rng.normal(0, 0.2, (20, features))
x += rng.uniform(-1, 1, x.shape)
odds = x @ rng.normal(0, 3 / np.sqrt(features), features)
y = rng.random(samples) < expit(odds)
train, test = slice(samples * 4 // 5), slice(samples * 4 // 5, None)

models = [LogisticRegression(C=c, max_iter=1000).fit(x[train], y[train]) for c in (0.01, 0.1, 1)]
accuracies = [model.score(x[test], y[test]) for model in models]
best = models[np.argmax(accuracies)]

misfit = best.predict_proba(x[train])[:, 1] - y[train]
gradient = (misfit @ x[train] + best.coef_[0] / best.C) / len(misfit)
check(
    gradient=(np.abs(gradient).max(), 10 * best.tol),
    accuracy_lost=(np.mean((odds[test] > 0) == y[test]) - max(accuracies), 0.06),
)
