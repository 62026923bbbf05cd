/* Defers a program's signal handlers while one of its threads is in a call. A signal without a
 * handler still ends or stops the process. Not for a child that was forked after the first use. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct deferral {
    sigset_t own_mask; /* the thread's, from before */
    pid_t thread;
    bool was_seen; /* by the watcher */
    struct deferral *next;
};

/* `deferral` must stay in place until the same thread calls signals_resume. */
void signals_defer(struct deferral *deferral);
void signals_resume(struct deferral *deferral);

/* For a short step that holds a lock or a descriptor outside a session: until signals_release, the
 * thread runs no handler, which might jump out, and is not cancelled. */
struct shield {
    sigset_t mask;
    int cancel_state;
};

struct shield signals_shield(void);
void signals_release(const struct shield *shield);
