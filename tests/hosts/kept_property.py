"""kept_property.py SEED STEPS: products on views, between changes of every kind."""

import random
import sys

import kept_writes as writes
from kept_matrix import COLS, ROWS, filled, keep, map_pages, product_was_kept

WAYS = [
    "store",
    "thread",
    "system_call",
    "proc_mem",
    "after_fork",
    "forwarded_call",
    "download",
    "discard",
    "remap_a_page",
    "map_anew",
    "overlapping_view",
    "closed_descriptors",
]
draw = random.Random(int(sys.argv[1]))


def view(a):
    top, left = draw.randrange(ROWS // 4), draw.randrange(COLS // 4)
    part = draw.choice([a, a[top:], a[: ROWS - top], a[top:, left:], a[:, : COLS - left]])
    return part.T if draw.random() < 0.5 else part


matrices, kept = [filled(map_pages()) for _ in range(2)], 0
for _ in range(int(sys.argv[2])):
    index, luck = draw.randrange(2), draw.random()
    if luck < 0.1:
        matrices[index] = filled(map_pages())
    if luck < 0.25:
        keep(matrices[index], 25)
    elif luck < 0.45:
        place = draw.choice([0, ROWS * COLS - 1, *draw.sample(range(ROWS * COLS), 3)])
        getattr(writes, draw.choice(WAYS))(matrices[index], place)
    kept += product_was_kept(view(matrices[index]))
print(kept)
