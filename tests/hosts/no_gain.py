"""Many small products, thin ones, and a single mid-sized one."""

import numpy as np

for m, n, k, count in [
    *((n, n, n, 20000) for n in (8, 16, 32, 64, 128)),
    (2000, 1, 2000, 1),
    (2000, 2000, 16, 1),
    (1000, 1000, 1000, 1),
]:
    a, b = np.ones((m, k)), np.ones((k, n))
    for _ in range(count):
        c = a @ b
    assert (c == k).all()
