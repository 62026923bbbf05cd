"""kept_writes.py WAY: changes one element of a kept matrix in this way, and multiplies."""

import ctypes
import mmap
import os
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
from kept_matrix import (
    BYTES,
    COLS,
    CONTENT,
    FIXED,
    PAGE,
    PRIVATE,
    ROWS,
    at,
    filled,
    keep,
    libc,
    map_pages,
    product_was_kept,
    trace,
)
from scipy.linalg import blas

PLACES = (0, ROWS * COLS // 2 + 777, ROWS * COLS - 1)
SHARED = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
held = []  # so that no matrix inherits the history of another's address


def fresh():
    a = filled(map_pages())
    assert keep(a)
    return a


def store(a, place):
    a.flat[place] += 1


def thread(a, place):
    writer = threading.Thread(target=store, args=[a, place])
    writer.start()
    writer.join()


def system_call(a, place):
    reader, writer = os.pipe()
    os.write(writer, np.float64(77).tobytes())
    assert os.readv(reader, [a.reshape(-1)[place : place + 1]]) == 8


def proc_mem(a, place):
    with Path("/proc/self/mem").open("r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), np.float64(77).tobytes(), a.ctypes.data + 8 * place)


def after_fork(a, place):
    if os.fork() == 0:
        os._exit(0)
    os.wait()
    store(a, place)


def forwarded_call(a, place):
    blas.daxpy(np.ones(1), a.reshape(-1)[place : place + 1])


def download(a, place):
    """The test forces this routine onto the card."""
    element = a.reshape(-1)[place : place + 1].reshape(1, 1)
    blas.dsymm(1, [[7]], [[11]], c=element, overwrite_c=True)
    assert "dsymm m=1 n=1 gpu" in trace()


def page_of(a, place):
    return (a.ctypes.data + 8 * place) // PAGE * PAGE


def discard(a, place):
    assert libc.madvise(page_of(a, place), PAGE, mmap.MADV_DONTNEED) == 0


def remap_a_page(a, place):
    before = ctypes.string_at(page_of(a, place), PAGE)
    ctypes.memmove(map_pages(PAGE, PRIVATE | FIXED, at=page_of(a, place)), before, PAGE)
    store(a, place)


def map_anew(a, place):
    assert libc.munmap(page_of(a, 0), BYTES + PAGE) == 0
    filled(map_pages(flags=PRIVATE | FIXED, at=page_of(a, 0)))
    store(a, place)


def overlapping_view(a, place):
    """A view that reaches beyond the matrix is watched only after the write."""
    store(a, place)
    keep(at(a.ctypes.data + 8), 25)


def closed_descriptors(a, place):
    for link in Path("/proc/self/fd").iterdir():
        if link.is_symlink() and "userfaultfd" in link.readlink().name:
            os.dup2(0, int(link.name))
    store(a, place)


def change_a_kept_matrix(way):
    for place in PLACES:
        a = fresh()
        way(a, place)
        assert (a != CONTENT).any()
        assert not product_was_kept(a)


def allocate_again():
    reused = []
    fresh()  # CUDA's start maps memory too
    for place in PLACES:
        address = libc.malloc(BYTES + PAGE)
        assert keep(filled(address))
        libc.free(address)
        held.append(libc.malloc(BYTES + PAGE))
        store(a := filled(held[-1]), place)
        assert not product_was_kept(a)
        reused.append(held[-1] == address)
    assert any(reused)


def reallocate():
    for place in PLACES:
        address = libc.malloc(BYTES + PAGE)
        assert keep(filled(address))
        held.append(libc.realloc(libc.realloc(address, BYTES // 2), BYTES + PAGE))
        store(a := filled(held[-1]), place)
        assert not product_was_kept(a)


def never_kept(a, write):
    for place in PLACES:
        assert not keep(a, 60)
        write(place)
        assert a.flat[place] != CONTENT.flat[place] and not product_was_kept(a)


def child(a, place):
    if os.fork() == 0:
        store(a, place)
        os._exit(0)
    os.wait()


def shared_with_a_child():
    a = filled(map_pages(flags=SHARED))
    never_kept(a, lambda place: child(a, place))


def file_behind():
    for flags in mmap.MAP_SHARED, mmap.MAP_PRIVATE:
        with tempfile.TemporaryFile(buffering=0) as file:
            CONTENT.tofile(file)
            a = at(map_pages(BYTES, flags, file.fileno()))
            never_kept(a, lambda place: os.pwrite(file.fileno(), bytes(7) + b"A", 8 * place))


def pin(a, place):
    """Only the one element, so that no look at whole pages would find it. Returns a way to have
    the card write it."""
    cuda = ctypes.CDLL("libcuda.so.1")
    context, device, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t(8)
    element = ctypes.c_void_p(a.ctypes.data + 8 * place)
    assert not cuda.cuInit(0) and not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not cuda.cuCtxSetCurrent(context) and not cuda.cuMemAlloc_v2(ctypes.byref(device), size)
    assert not cuda.cuMemcpyAsync(device, ctypes.byref(ctypes.c_double(77)), size, None)
    assert not cuda.cuMemHostRegister_v2(element, size, 1)

    def write():
        assert not cuda.cuMemcpyAsync(element, device, size, None) and not cuda.cuCtxSynchronize()
        assert a.flat[place] == 77 and not cuda.cuMemHostUnregister(element)

    return write


def pinned_earlier():
    """The partial pages at the ends are compared, so they may be pinned."""
    for place in PLACES:
        write = pin(a := filled(map_pages()), place)
        assert keep(a, 60) == (place != PLACES[1])
        write()
        assert not product_was_kept(a)


def pinned_later(a, place):
    pin(a, place)()


if __name__ == "__main__":
    way = globals()[sys.argv[1]]
    change_a_kept_matrix(way) if way.__code__.co_argcount else way()
