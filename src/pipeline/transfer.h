/* A copy to or from a card, and how it is cut into pieces that each fit a pinned slot. */
#pragma once

#include "base/matrix.h"

/* Storage views of one size. The host side's shape says which elements move. */
struct transfer {
    struct matrix from, to;
    int64_t piece_bytes;
    bool backward; /* the last piece goes first */
};

/* The leading dimension for device and pinned memory: aligned, unless that would waste much. */
int64_t transfer_pitch(enum type type, int64_t rows);

/* The piece size for a call that moves this much: small enough that its stages overlap. */
int64_t transfer_piece_bytes(double total_bytes);

int64_t transfer_piece_count(const struct transfer *transfer);

/* The rectangle around one piece. It may be empty. */
struct transfer transfer_piece(const struct transfer *transfer, int64_t index);
