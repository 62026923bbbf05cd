/* Work on host matrices that the copy threads share. All views are storage views. */
#pragma once

#include "base/matrix.h"
#include "base/workers.h"

enum copy_mode {
    COPY_PLAIN,
    COPY_STREAMED,      /* past the cache */
    COPY_FOR_CARD,      /* to a slot that the card is about to read */
    COPY_FOR_BUSY_CARD, /* the same, in a call whose copies take all of the memory's bandwidth */
    COPY_WHEN_IDLE,     /* streamed, by threads that have nothing else to do */
};

typedef void copy_mover(char *to, const char *from, int64_t bytes);

struct copy {
    struct batch batch;
    struct matrix from, to;
    int64_t part_elements;
    copy_mover *move;
    atomic_bool cancelled;
};

/* Copies the elements of `to`'s shape, or of `from`'s if only that has one. In that case the rest
 * of `to` becomes zero. */
void copy_start(struct copy *copy, struct matrix from, struct matrix to, enum copy_mode mode);

/* Has idle threads fault in the pages of an output, if they seem untouched. No byte changes. */
void copy_start_touching(struct copy *copy, struct matrix output);

/* Drops what has not begun, and waits for the rest. */
void copy_cancel(struct copy *copy);
