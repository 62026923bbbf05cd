"""A product, then more in forked workers, then one more here."""

import multiprocessing
import os

from operands import check_product, draw


def multiply(_=None):
    check_product(draw(120, 110), draw(110, 100))


multiply()
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(multiply, range(4))
multiply()
print(os.getpid())
