/* The copy threads. Any thread may post work and wait for it. Workers block signals, sleep when
 * idle, and never end. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Work in parts that may run in any order. It must stay in place until batch_done. */
struct batch {
    void (*run)(const struct batch *batch, int part);
    atomic_int parts_left;
};

enum urgency { URGENCY_NOW, URGENCY_IDLE, URGENCY_COUNT };

enum { WORKERS_MAX_PARTS = 1024 };

/* All but those of a fault, which would kill the program if blocked. It may have a handler that
 * opens protected pages. */
void thread_block_signals(sigset_t *before);

/* Starts a thread with those signals blocked. It is detached if `thread` is NULL. */
bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

/* `threads` counts the caller. If threads cannot be started, the caller does their work. */
void workers_start(int threads);

/* At most so many are awake from now on. With none, those who wait for the work do it. */
void workers_limit(int count);

void workers_post(struct batch *batch, int parts, enum urgency urgency);

/* Work is about to be posted: wakes the workers, or keeps them from falling asleep. */
void workers_rouse(void);

/* For a caller that has nothing else to do just now. `turns` is zero when its wait begins. */
void workers_pause(int *turns);

void batch_wait(const struct batch *batch);

/* Whether this very process has started workers, and no limit keeps them from other callers' cores.
 */
bool workers_can_share(void);

typedef void workers_task(const void *context, int64_t begin, int64_t end);

/* For work of a few microseconds on `count` small items. Runs it on at most `threads` threads, of
 * which the caller is one, while signal handlers wait. It never waits for a worker to wake, but
 * wakes one more for later calls. Calls of one size give a worker the same items, which are then in
 * its cache. Returns false, with nothing done, while another thread is sharing. */
bool workers_share(workers_task *task, const void *context, int64_t count, int threads);

static inline bool batch_done(const struct batch *batch)
{
    return atomic_load_explicit(&batch->parts_left, memory_order_acquire) == 0;
}
