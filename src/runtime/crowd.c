#include "runtime/crowd.h"

#include <pthread.h>

#include "base/arith.h"
#include "base/clock.h"
#include "runtime/state.h"

/* Further threads share these places. */
enum { THREADS = 256 };

/* A worker does other things between its calls, and needs its core for those too. */
static const double LINGER_S = 0.5;

/* A time and not a count, since a forwarded call may never return. */
static _Atomic double calling_until_s[THREADS];
static atomic_uint threads_seen;
static atomic_int queued;
static _Atomic int64_t queued_ns;

static void forget_parent(void)
{
    for (int i = 0; i < THREADS; i++)
        calling_until_s[i] = 0;
    queued = 0;
    queued_ns = 0;
}

struct crowd crowd_join(double seconds)
{
    static _Thread_local unsigned number __attribute__((tls_model("initial-exec")));
    struct roster_row *row = roster_own();
    struct crowd crowd = {.queued = queued, .queued_s = 1e-9 * (double)queued_ns};
    double now_s = clock_seconds(), last_s = 0;

    if (number == 0 && (number = ++threads_seen) == 1)
        pthread_atfork(NULL, NULL, forget_parent);
    calling_until_s[(number - 1) % THREADS] = now_s + seconds + LINGER_S;
    for (int i = 0; i < min_int(threads_seen, THREADS); i++) {
        crowd.threads += calling_until_s[i] > now_s;
        last_s = max_real(last_s, calling_until_s[i]);
    }
    row->counts[CROWD_CALLERS] = crowd.threads;
    row->counts[CROWD_QUEUED] = crowd.queued;
    row->counts[CROWD_CONTEXTS] = runtime.started;
    row->until_s = last_s;
    roster_count(now_s, crowd.others);
    return crowd;
}

void crowd_queue(int calls, double seconds)
{
    queued_ns += (int64_t)(1e9 * seconds);
    roster_own()->counts[CROWD_QUEUED] = atomic_fetch_add(&queued, calls) + calls;
}

int crowd_begin_start(void)
{
    int others[CROWD_COUNTS];

    roster_own()->counts[CROWD_STARTING] = 1;
    roster_count(clock_seconds(), others);
    return others[CROWD_STARTING];
}

void crowd_end_start(void)
{
    roster_own()->counts[CROWD_CONTEXTS] = runtime.started;
    roster_own()->counts[CROWD_STARTING] = 0;
}
