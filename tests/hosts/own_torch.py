"""PyTorch's context, device and last error survive a product on the same GPU."""

import ctypes
import re
from pathlib import Path

import torch

from operands import check_product, draw

INVALID_DEVICE = 101

ones = torch.ones(64, 64, device="cuda")
driver = ctypes.CDLL("libcuda.so.1")
runtime = ctypes.CDLL(re.search(r"/\S+/libcudart\S+", Path("/proc/self/maps").read_text())[0])


def state():
    context = ctypes.c_void_p()
    assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
    return context.value, torch.cuda.current_device()


before = state()
assert runtime.cudaSetDevice(9999) == INVALID_DEVICE
check_product(draw(120, 110), draw(110, 100))
assert runtime.cudaGetLastError() == INVALID_DEVICE
assert state() == before
assert ((ones @ ones).cpu() == 64).all()
print("right")
