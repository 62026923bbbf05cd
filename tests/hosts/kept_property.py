"""kept_property.py SEED STEPS: products on views, between changes of every kind."""

import mmap
import os
import random
import sys
import tempfile

import kept_writes as writes
from kept_matrix import BYTES, COLS, PAGE, ROWS, at, filled, keep, libc, map_pages, product_was_kept

draw = random.Random(int(sys.argv[1]))
ANYWHERE = "store thread system_call after_fork forwarded_call download closed_descriptors child"


def ways(names):
    return [getattr(writes, name) for name in names.split()]


def draw_place():
    return draw.choice([0, ROWS * COLS - 1, *draw.sample(range(ROWS * COLS), 3)])


# Each kind of memory gives a matrix, and the ways to change it.
def mapped():
    own = "proc_mem discard remap_a_page map_anew overlapping_view pinned_later"
    return filled(map_pages()), ways(f"{ANYWHERE} {own}")


def allocated():
    def again(a, place):
        libc.free(a.ctypes.data - 64)
        matrices[index] = allocated()
        writes.store(matrices[index][0], place)

    def resized(a, place):
        address = libc.realloc(libc.realloc(a.ctypes.data - 64, 2 * BYTES), BYTES + PAGE)
        matrices[index] = at(address + 64), matrices[index][1]
        writes.store(matrices[index][0], place)

    return filled(libc.malloc(BYTES + PAGE)), [*ways(ANYWHERE), *[again, resized] * 3]


def shared():
    return filled(map_pages(flags=writes.SHARED)), ways("child")


def in_a_file():
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.truncate(BYTES + PAGE)
    a = filled(map_pages(flags=mmap.MAP_SHARED, file=file.fileno()))
    return a, [lambda _, place: os.pwrite(file.fileno(), bytes(7) + b"A", 64 + 8 * place)]


def pinned():
    pending = [writes.pin(a := filled(map_pages()), draw_place())]
    return a, [lambda a, place: pending.pop()() if pending else writes.store(a, place)]


def view(a):
    top, left = draw.randrange(ROWS // 4), draw.randrange(COLS // 4)
    part = draw.choice([a, a[top:], a[: ROWS - top], a[top:, left:], a[:, : COLS - left]])
    return part.T if draw.random() < 0.5 else part


matrices, kept = [mapped(), allocated()], 0
for _ in range(int(sys.argv[2])):
    index, luck = draw.randrange(2), draw.random()
    if luck < 0.12:
        matrices[index] = draw.choice([*[mapped, allocated] * 2, shared, in_a_file, pinned])()
    if luck < 0.25:
        keep(matrices[index][0], 25)
    elif luck < 0.5:
        draw.choice(matrices[index][1])(matrices[index][0], draw_place())
    kept += product_was_kept(view(matrices[index][0]))
print(kept)
