#include "base/workers.h"

#include <immintrin.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/knob.h"

enum { QUEUE_TASKS = 4 * WORKERS_MAX_PARTS };

/* Waking a thread takes about as long as copying a piece, so a worker waits this long first. */
static double SPIN_S = 300e-6;
static atomic_int active_limit = 64, spread, fan = 2;
atomic_int moves;
void workers_knobs(void)
{
    SPIN_S = knob("K_SPIN", 300) * 1e-6;
    spread = knob("K_SPREAD", 0);
    fan = knob("K_FAN", 2);
}

/* One producer, many consumers. */
static struct queue {
    _Alignas(64) atomic_ulong taken;
    _Alignas(64) atomic_ulong posted;
    struct {
        struct batch *_Atomic batch;
        atomic_int part;
    } tasks[QUEUE_TASKS];
} queues[URGENCY_COUNT];

static int worker_count;
static atomic_int sleepers;
static sem_t alarm_bell;
static atomic_bool core_taken[CPU_SETSIZE];
static atomic_int caller_core;

bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_setname_np(*thread, "liftblas");
    return started;
}

static bool has_work(const struct queue *queue)
{
    return queue->taken != queue->posted;
}

static void run_part(struct batch *batch, int part)
{
    batch->run(batch, part);
    atomic_fetch_sub_explicit(&batch->parts_left, 1, memory_order_release);
}

static bool run_one(struct queue *queue)
{
    for (unsigned long next = queue->taken; next != queue->posted;) {
        struct batch *batch = queue->tasks[next % QUEUE_TASKS].batch;
        int part = queue->tasks[next % QUEUE_TASKS].part;

        if (atomic_compare_exchange_weak(&queue->taken, &next, next + 1)) {
            run_part(batch, part);
            return true;
        }
    }
    return false;
}

/* Half of the workers stay free for urgent work, which an idle task would hold up. */
static bool run_one_idle(void)
{
    static atomic_int busy;
    bool ran = false;

    if (!has_work(&queues[URGENCY_IDLE]))
        return false;
    if (busy++ <= worker_count / 2)
        ran = run_one(&queues[URGENCY_IDLE]);
    busy--;
    return ran;
}

static void wake_one(void)
{
    for (int asleep = sleepers; asleep > 0;) {
        if (atomic_compare_exchange_weak(&sleepers, &asleep, asleep - 1)) {
            sem_post(&alarm_bell);
            return;
        }
    }
}

static void relax(void)
{
    for (int i = 0; i < 16; i++)
        _mm_pause();
    sched_yield();
}

/* The kernel often wakes a thread on its waker's core, above all in a virtual machine, and takes
 * milliseconds to spread them out. A worker that finds its core taken moves to a free one, without
 * staying bound to it. Returns the core that it has claimed, or -1. */
static int find_own_core(void)
{
    int here = sched_getcpu();
    cpu_set_t allowed, one;

    if (!spread || here < 0 || here >= CPU_SETSIZE)
        return -1;
    if (here != caller_core && !atomic_exchange(&core_taken[here], true))
        return here;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return -1;
    for (int i = 1; i < CPU_SETSIZE; i++) {
        int core = (here + i) % CPU_SETSIZE;

        if (CPU_ISSET(core, &allowed) && core != caller_core &&
            !atomic_exchange(&core_taken[core], true)) {
            CPU_ZERO(&one);
            CPU_SET(core, &one);
            sched_setaffinity(0, sizeof one, &one);
            sched_setaffinity(0, sizeof allowed, &allowed);
            moves++;
            return core;
        }
    }
    return -1;
}

static void *work(void *unused)
{
    int core = -1;
    static atomic_int ids;
    int id = ids++;
    (void)unused;
    for (;;) {
        while (id >= active_limit) {
            struct timespec t = {0, 20000000};
            nanosleep(&t, NULL);
        }
        for (double idle_since = clock_seconds(); clock_seconds() - idle_since < SPIN_S;) {
            if (run_one(&queues[URGENCY_NOW]) || run_one_idle())
                idle_since = clock_seconds();
            else
                relax();
            if (id >= active_limit)
                break;
        }
        if (id >= active_limit)
            continue;
        if (core >= 0)
            core_taken[core] = false;
        sleepers++;
        if (has_work(&queues[URGENCY_NOW]) || has_work(&queues[URGENCY_IDLE]))
            wake_one(); /* it was posted before this thread counted as asleep */
        sem_wait(&alarm_bell);

        /* Waking spreads as a tree, which costs the caller one system call. */
        for (int i = 0; i < fan; i++)
            wake_one();
        core = find_own_core();
    }
    return NULL;
}

static void *work_when_counted(void *counted)
{
    pthread_mutex_lock(counted);
    pthread_mutex_unlock(counted);
    return work(NULL);
}

void workers_start(int threads)
{
    static pthread_mutex_t counted = PTHREAD_MUTEX_INITIALIZER;
    pthread_t thread;

    sem_init(&alarm_bell, 0, 0);
    pthread_mutex_lock(&counted);
    while (worker_count < threads - 1 && thread_start(&thread, work_when_counted, &counted)) {
        pthread_detach(thread);
        worker_count++;
    }
    pthread_mutex_unlock(&counted);
}

void workers_post(struct batch *batch, int parts, enum urgency urgency)
{
    struct queue *queue = &queues[urgency];
    unsigned long next = queue->posted;

    batch->parts_left = parts;
    for (int part = 0; part < parts; part++) {
        if (next - queue->taken >= QUEUE_TASKS) {
            run_part(batch, part);
            continue;
        }
        atomic_store_explicit(&queue->tasks[next % QUEUE_TASKS].batch, batch, memory_order_relaxed);
        atomic_store_explicit(&queue->tasks[next % QUEUE_TASKS].part, part, memory_order_relaxed);
        next++;
    }
    queue->posted = next;
    atomic_store_explicit(&caller_core, sched_getcpu(), memory_order_relaxed);
    wake_one();
}

void workers_pause(void)
{
    /* Beside many workers the caller is of more use in keeping the link busy. */
    if (worker_count >= 8 || !run_one(&queues[URGENCY_NOW]))
        relax();
}

void batch_wait(const struct batch *batch)
{
    while (!batch_done(batch)) {
        if (!run_one(&queues[URGENCY_NOW]) && !run_one(&queues[URGENCY_IDLE]))
            relax();
    }
}
