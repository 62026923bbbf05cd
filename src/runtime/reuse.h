/* Which of the program's matrices come back unchanged often enough to be kept on a card, and
 * whether they still are as they were. It knows nothing of the copies. Any thread may call.
 *
 * A matrix is first only seen, and a sample of it is taken. Once the gains that it has missed
 * would cover keeping it, its memory is watched. If it comes back unwritten, it is wanted. */
#pragma once

#include "base/matrix.h"

/* No smaller matrix is kept. */
enum { REUSE_FROM_BYTES = 4 * MIB };

/* The memory of a wanted matrix, padding included. The serial is never used for other content. */
struct reused {
    uint64_t serial;
    char *begin;
    int64_t bytes;
};

/* Notes that a call reads `m`, and would gain so much if `m` were on the card. Returns whether it
 * is wanted, or lies within a matrix that is. Only its sample has then been compared. */
bool reuse_offer(struct matrix m, double gain_s, double link_bytes_s);

/* A call is about to write `m`, which would be slow while it is watched. */
void reuse_note_write(struct matrix m);

/* The wanted matrix within which `m` lies. Its serial is 0 if there is none. */
struct reused reuse_find(struct matrix m);

/* Whether a part of it is as it was when the watch began. If not, it is no longer wanted. */
bool reuse_holds(uint64_t serial, struct matrix part);

/* A call has gained so much by the wanted matrix, or would have if CUDA were running. */
void reuse_credit(struct matrix m, double gain_s, bool has_served);

/* Its copy has made room for something else. It stays wanted if its gains cover another upload. */
void reuse_note_eviction(uint64_t serial);

/* It cannot be kept. */
void reuse_refuse(uint64_t serial);

bool reuse_is_wanted(uint64_t serial);
