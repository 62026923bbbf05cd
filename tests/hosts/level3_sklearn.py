"""k-means, which reaches gemm by a tail call through SciPy, from OpenMP threads."""

import numpy as np
from sklearn.cluster import KMeans

from operands import draw

for letter in "sd":
    centres = 100 * draw(12, 40, letter)
    labels = np.arange(1200) % 12
    points = centres[labels] + draw(1200, 40, letter)
    model = KMeans(12, init=points[:12], n_init=1).fit(points)
    np.testing.assert_array_equal(model.labels_, labels)
print("right")
