"""CuPy's context, device and stream survive a product on the same GPU."""

import cupy

from operands import check_product, draw


def state():
    driver, runtime = cupy.cuda.driver, cupy.cuda.runtime
    return driver.ctxGetCurrent(), runtime.getDevice(), cupy.cuda.get_current_stream().ptr


with cupy.cuda.Stream():
    ones = cupy.asarray(draw(64, 64) * 0 + 1)
    before = state()
    check_product(draw(120, 110), draw(110, 100))
    assert state() == before
    assert ((ones @ ones).get() == 64).all()
print("right")
