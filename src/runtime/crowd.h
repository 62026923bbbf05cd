/* Who else wants the cards and the cores: this process's other threads, and the user's other
 * processes that have the same cards. Any thread may call, and none waits for another. */
#pragma once

#include "runtime/roster.h"

struct crowd {
    int threads;              /* this process's callers */
    int queued;               /* its queued calls, */
    double queued_s;          /* and what they would take one after the other */
    int others[CROWD_COUNTS]; /* of the other processes that have callers */
};

static inline int crowd_callers(const struct crowd *crowd)
{
    return crowd->threads + crowd->others[CROWD_CALLERS];
}

/* Counts this thread as a caller for `seconds` and a little longer. It is part of the result. */
struct crowd crowd_join(double seconds);

/* Adds calls to those that are queued, or with negative values takes them away. */
void crowd_queue(int calls, double seconds);

/* Says that this process starts CUDA, and only then counts the others that do. So of two that come
 * together, at least one sees the other. */
int crowd_begin_start(void);

/* The start is over, or does not take place. */
void crowd_end_start(void);
