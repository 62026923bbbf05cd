/* Once calls stop, the host's pools are lent to the kernel, and later all memory goes back. */
#include "base/clock.h"
#include "runtime/kept.h"
#include "runtime/state.h"

/* No program fills 15/16 of its free memory, with more than half a GiB, in the first of these. */
static const double LEND_S = 0.05, RELEASE_S = 3;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t used = PTHREAD_COND_INITIALIZER;
static double used_at_s;
static enum { MEMORY_RELEASED, MEMORY_LENT, MEMORY_HELD } memory;

/* Returns whether the card still has kept matrices, which stay longer the larger they are. */
static bool give_back(struct card *card)
{
    for (int seat = 0; seat < SEATS; seat++) {
        if (memory == MEMORY_HELD)
            pool_lend(&lease_on(card, seat)->host_memory);
        else
            lease_trim(lease_on(card, seat));
    }
    if (memory == MEMORY_HELD)
        return false;
    kept_trim(card);
    if (card->kept_bytes > 0)
        return true;
    exclusive_let_go(card);
    return false;
}

void *idle_watch(void *unused)
{
    pthread_mutex_lock(&lock);
    while (runtime.closed != STATUS_EXITING) {
        double due_s = used_at_s + (memory == MEMORY_HELD ? LEND_S : RELEASE_S);

        if (memory == MEMORY_RELEASED) {
            pthread_cond_wait(&used, &lock);
        } else if (clock_seconds() < due_s) {
            clock_wait(&used, &lock, due_s);
        } else if (!seats_try_alone()) {
            used_at_s = clock_seconds();
        } else {
            bool keeps = false;

            for (int i = 0; i < runtime.cards.count && runtime.closed != STATUS_EXITING; i++) {
                cuda_capture_relax();
                keeps |= give_back(&runtime.cards.at[i]);
            }
            if (keeps)
                used_at_s = clock_seconds();
            else
                memory--;
            seats_limit(SEATS);
            seats_give(0);
        }
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

void idle_note_use(void)
{
    pthread_mutex_lock(&lock);
    used_at_s = clock_seconds();
    if (memory != MEMORY_HELD)
        pthread_cond_signal(&used);
    memory = MEMORY_HELD;
    pthread_mutex_unlock(&lock);
}
