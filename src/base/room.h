/* Room in the host's memory. The kernel grants a mapping of any size and kills the process that
 * touches too much of it, so whatever liftblas adds to a process is claimed here first. */
#pragma once

#include "base/matrix.h"

/* One call's claims. It starts as zero, and looks at the machine once: a later look could not tell
 * which of the earlier claims have been touched by then. */
struct room {
    int64_t claimed_bytes, usable_bytes;
    bool is_measured;
    bool is_lasting; /* its claims count against other threads' too, until room_settle */
};

/* Whether the bytes fit beside the earlier claims. If not, nothing is claimed. */
bool room_claim(struct room *room, int64_t bytes);

/* The same for the pages that writing to a matrix of the caller's will add. Call it before they are
 * touched. A small matrix makes no system call, and only counts against later claims. */
bool room_claim_output(struct room *room, struct matrix output);

/* The bytes of whole pages in this range that can be written without a new page, or -1. */
int64_t room_own_bytes(const char *begin, int64_t bytes);

/* The claimed memory has been written, or never will be. Makes the room as new. */
void room_settle(struct room *room);

/* What the machine and every cgroup above this process have left, with clean file cache as free and
 * without swap. `root` is as in sysfile.h. */
int64_t room_free_bytes(const char *root);
