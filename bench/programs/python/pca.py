"""Standardizes a table, and keeps the principal components that explain 90% of its variance."""

from common import check, pick, relative_error, rng
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

samples, features = pick((200, 60), (6000, 1800), (13000, 3900))
factors = 30
table = rng.standard_normal((samples, factors)) @ rng.standard_normal((factors, features))
table += rng.uniform(-2, 2, table.shape)

scaled = StandardScaler().fit_transform(table)
model = PCA(n_components=0.9)
scores = model.fit_transform(scaled)

axes_times_covariance = scores.T @ scaled / (samples - 1)
expected = model.explained_variance_[:, None] * model.components_
check(
    residual=(relative_error(axes_times_covariance, expected), 1e-9),
    components=(model.n_components_, factors),
)
