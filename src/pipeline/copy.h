/* Work on host matrices that the copy threads share. All views are storage views. */
#pragma once

#include "base/matrix.h"
#include "base/workers.h"

enum copy_mode {
    COPY_STREAMED,  /* past the cache, which spares reading the lines that are overwritten */
    COPY_CACHED,    /* for a slot that the card will read while it is in the shared cache */
    COPY_WHEN_IDLE, /* streamed, by threads that have nothing else to do */
};

struct copy {
    struct batch batch;
    struct matrix from, to;
    int64_t part_elements;
    enum copy_mode mode;
    atomic_bool cancelled;
};

/* Copies the elements of `to`'s shape, or of `from`'s if only that has one. In that case the rest
 * of `to` becomes zero. */
void copy_start(struct copy *copy, struct matrix from, struct matrix to, enum copy_mode mode);

/* Has idle threads fault in the pages of an output, if they seem untouched. No byte changes. */
void copy_start_touching(struct copy *copy, struct matrix output);

/* Drops what has not begun, and waits for the rest. */
void copy_cancel(struct copy *copy);
