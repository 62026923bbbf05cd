"""Families of factors on the card, for the accuracy of the schemes."""

import cupy as cp


def families(dtype):
    """{name: (left, right)}, where each makes a real matrix from (rows, k)."""
    random = cp.random.default_rng(7)

    def uniform(rows, k):
        return random.random((rows, k), dtype=dtype)

    def normal(rows, k):
        return random.standard_normal((rows, k), dtype=dtype)

    def grades(count, first, last):
        return cp.logspace(first, last, count, dtype=dtype)

    def cancelling(rows, k):
        """Against a factor of ones, the second half of each sum nearly undoes the first."""
        return cp.where(cp.arange(k) < k // 2, 1, -1).astype(dtype) * (1 + uniform(rows, k) / 1024)

    def spread(width):
        return lambda rows, k: normal(rows, k) * cp.exp(width * normal(rows, k))

    def sparse(density):
        return lambda rows, k: uniform(rows, k) * (uniform(rows, k) < density)

    def both(make):
        return make, make

    return {
        "uniform": both(uniform),
        "normal": both(normal),
        "lognormal": both(spread(1)),
        "wide": both(spread(3)),
        "wider": both(spread(4)),
        "cancelling": (cancelling, lambda rows, k: 1 + uniform(rows, k) / 1024),
        "graded rows": both(lambda rows, k: normal(rows, k) * grades(rows, -4, 4)[:, None]),
        "graded up": both(lambda rows, k: uniform(rows, k) * grades(k, -4, 4)),
        "graded down": both(lambda rows, k: uniform(rows, k) * grades(k, 4, -4)),
        "graded across": (
            lambda rows, k: uniform(rows, k) * grades(k, 8, -8),
            lambda rows, k: uniform(rows, k) * grades(k, -8, 8),
        ),
        "half zero": both(sparse(0.5)),
        "mostly zero": both(sparse(0.02)),
    }
