/* Once calls stop, the host's pools are lent to the kernel, and later all memory goes back. */
#include "base/clock.h"
#include "runtime/state.h"

/* No program fills 15/16 of its free memory, with more than half a GiB, in the first of these. */
static const double LEND_S = 0.05, RELEASE_S = 3;

static pthread_cond_t used = PTHREAD_COND_INITIALIZER;
static double used_at_s;
static enum { MEMORY_RELEASED, MEMORY_LENT, MEMORY_HELD } memory;

void *idle_watch(void *unused)
{
    pthread_mutex_lock(&runtime.lock);
    if (runtime.closed != STATUS_EXITING)
        cuda_capture_relax();
    while (runtime.closed != STATUS_EXITING) {
        double due_s = used_at_s + (memory == MEMORY_HELD ? LEND_S : RELEASE_S);
        time_t whole_s = (time_t)due_s;

        if (memory == MEMORY_RELEASED) {
            pthread_cond_wait(&used, &runtime.lock);
        } else if (clock_seconds() < due_s) {
            pthread_cond_clockwait(
                &used, &runtime.lock, CLOCK_MONOTONIC,
                &(struct timespec){whole_s, (long)(1e9 * (due_s - (double)whole_s))});
        } else {
            for (int i = 0; i < runtime.cards.count; i++) {
                if (memory == MEMORY_HELD)
                    pool_lend(&lease_on(&runtime.cards.at[i])->host_memory);
                else
                    lease_trim(lease_on(&runtime.cards.at[i]));
            }
            memory--;
        }
    }
    pthread_mutex_unlock(&runtime.lock);
    return unused;
}

void idle_note_use(void)
{
    used_at_s = clock_seconds();
    if (memory != MEMORY_HELD)
        pthread_cond_signal(&used);
    memory = MEMORY_HELD;
}
