/* A table in shared memory, with a row for each of the user's processes that wants a card. A row is
 * held by a file lock, which ends with its process however that ends. Any thread may call. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum crowd_count {
    CROWD_CALLERS,  /* threads that are in a call that a card could speed up, or lately were */
    CROWD_QUEUED,   /* calls that are on the GPU side, or wait for it */
    CROWD_STARTING, /* processes that are starting CUDA */
    CROWD_CONTEXTS, /* processes that have done so */
    CROWD_COUNTS
};

struct roster_row {
    _Alignas(64) _Atomic uint64_t cards; /* equal for processes that use the same ones */
    _Atomic double until_s;              /* after that, the counts mean nothing */
    atomic_int counts[CROWD_COUNTS];
};

/* This process's row, which it takes at the first call. If it can have none, as without /dev/shm,
 * the row is a private one. */
struct roster_row *roster_own(void);

/* Sums the counts of the other processes that have the same cards. */
void roster_count(double now_s, int sums[CROWD_COUNTS]);
