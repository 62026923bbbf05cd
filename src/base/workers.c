#include "base/workers.h"

#include <immintrin.h>
#include <limits.h>
#include <sched.h>
#include <semaphore.h>

#include "base/arith.h"
#include "base/clock.h"

enum { PATIENT_TURNS = 300, QUEUE_TASKS = 4 * WORKERS_MAX_PARTS };

/* Waking a thread takes about as long as copying a piece, so a worker waits this long first. */
static const double SPIN_S = 300e-6;

/* Producers take turns. */
static pthread_mutex_t posting = PTHREAD_MUTEX_INITIALIZER;
static struct queue {
    _Alignas(64) atomic_ulong taken;
    _Alignas(64) atomic_ulong posted;
    struct {
        struct batch *_Atomic batch;
        atomic_int part;
    } tasks[QUEUE_TASKS];
} queues[URGENCY_COUNT];

/* Shared work skips the queue, for whose head all workers would contend. Each has a desk instead,
 * and a bit in `attending` while it is awake. Those beyond the bits have one that stays empty. */
enum { DESKS = 64, EAGER_POLLS = 128, LEAST_ITEMS = 128, MOST_ITEMS = 4096, ITEM_GRAIN = 16 };
static struct desk {
    _Alignas(64) _Atomic enum desk_state { DESK_EMPTY, DESK_OFFERED, DESK_TAKEN } state;
    workers_task *task;
    const void *context;
    int64_t begin, end;
} desks[DESKS + 1];
static _Atomic uint64_t attending;
static atomic_bool has_workers;

static int worker_count;
static _Atomic double posted_s;
static atomic_int sleepers, awake_limit = INT_MAX;
static sem_t alarm_bell;

void thread_block_signals(sigset_t *before)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;

    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, before);
}

bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument)
{
    pthread_t detached, *own = thread ?: &detached;
    sigset_t before;

    thread_block_signals(&before);
    bool started = pthread_create(own, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_setname_np(*own, "liftblas");
    if (started && !thread)
        pthread_detach(detached);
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
    if (busy++ <= min_int(worker_count, awake_limit) / 2)
        ran = run_one(&queues[URGENCY_IDLE]);
    busy--;
    return ran;
}

static void wake_one(void)
{
    for (int asleep = sleepers; asleep > 0 && worker_count - asleep < awake_limit;) {
        if (atomic_compare_exchange_weak(&sleepers, &asleep, asleep - 1)) {
            sem_post(&alarm_bell);
            return;
        }
    }
}

/* A thread that yields falls behind those of the CPU BLAS, which spin after each call, and the
 * whole pipeline waits for it. So only a long wait gives up the core. */
static void relax(int *turns)
{
    for (int i = 0; i < 16; i++)
        _mm_pause();
    if (*turns < PATIENT_TURNS)
        ++*turns;
    else
        sched_yield();
}

static bool run_offered(struct desk *desk)
{
    enum desk_state offered = DESK_OFFERED;

    if (desk->state != offered ||
        !atomic_compare_exchange_strong(&desk->state, &offered, DESK_TAKEN))
        return false;
    desk->task(desk->context, desk->begin, desk->end);
    atomic_store_explicit(&desk->state, DESK_EMPTY, memory_order_release);
    return true;
}

/* One offer is soon followed by the next, and a turn of the usual loop is as long as the work. */
static bool attend(struct desk *desk)
{
    if (!run_offered(desk))
        return false;
    for (int polls = 0; polls < EAGER_POLLS; polls = run_offered(desk) ? 0 : polls + 1)
        _mm_pause();
    return true;
}

/* `gate` is locked until all workers are counted. */
static void *work(void *gate)
{
    static atomic_int numbers;
    int number = (int)min_int(numbers++, DESKS);
    uint64_t bit = number < DESKS ? 1ULL << number : 0;

    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    for (;;) {
        int turns = 0;

        attending |= bit;
        for (double idle_since = clock_seconds();
             clock_seconds() - max_real(idle_since, posted_s) < SPIN_S &&
             worker_count - sleepers <= awake_limit;) {
            if (run_one(&queues[URGENCY_NOW]) || attend(&desks[number]) || run_one_idle()) {
                idle_since = clock_seconds();
                turns = 0;
            } else {
                relax(&turns);
            }
        }
        attending &= ~bit;
        sleepers++;
        if (has_work(&queues[URGENCY_NOW]))
            wake_one(); /* it was posted before this thread counted as asleep */
        sem_wait(&alarm_bell);

        /* Waking spreads as a tree, which costs the caller one system call. It ends once no work
         * has been posted for a while, or woken threads would wake each other for ever. */
        for (int i = 0;
             i < 3 && (has_work(&queues[URGENCY_NOW]) || clock_seconds() - posted_s < SPIN_S); i++)
            wake_one();
    }
    return NULL;
}

static void forget_workers(void)
{
    has_workers = false;
}

void workers_start(int threads)
{
    static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

    sem_init(&alarm_bell, 0, 0);
    pthread_mutex_lock(&gate);
    while (worker_count < threads - 1 && thread_start(NULL, work, &gate))
        worker_count++;
    pthread_mutex_unlock(&gate);
    has_workers = worker_count > 0 && pthread_atfork(NULL, NULL, forget_workers) == 0;
}

void workers_limit(int count)
{
    awake_limit = count;
}

void workers_rouse(void)
{
    posted_s = clock_seconds();
    wake_one();
}

void workers_post(struct batch *batch, int parts, enum urgency urgency)
{
    struct queue *queue = &queues[urgency];
    int part = 0;

    batch->parts_left = parts;
    if (parts > 1 || urgency != URGENCY_NOW) { /* one is quicker done than handed over */
        pthread_mutex_lock(&posting);

        unsigned long next = queue->posted;
        for (; part < parts && next - queue->taken < QUEUE_TASKS; part++, next++) {
            atomic_store_explicit(&queue->tasks[next % QUEUE_TASKS].batch, batch,
                                  memory_order_relaxed);
            atomic_store_explicit(&queue->tasks[next % QUEUE_TASKS].part, part,
                                  memory_order_relaxed);
        }
        queue->posted = next;
        pthread_mutex_unlock(&posting);
        workers_rouse();
    }
    for (; part < parts; part++)
        run_part(batch, part);
}

void workers_pause(int *turns)
{
    /* Beside many wakeful workers the caller is of more use in keeping the link busy. */
    if (worker_count - sleepers >= 8 || !run_one(&queues[URGENCY_NOW]))
        relax(turns);
}

void batch_wait(const struct batch *batch)
{
    for (int turns = 0; !batch_done(batch);) {
        if (!run_one(&queues[URGENCY_NOW]) && !run_one(&queues[URGENCY_IDLE]))
            relax(&turns);
    }
}

bool workers_can_share(void)
{
    return has_workers && awake_limit == INT_MAX;
}

/* Gives a part to the caller and to each of up to `helpers` workers that are awake. Returns where
 * those parts end. They are bounded, so that workers who wake up meanwhile can join the next. */
static int64_t share_round(workers_task *task, const void *context, int64_t begin, int64_t end,
                           int helpers)
{
    struct desk *used[DESKS];
    int count = 0;

    for (uint64_t awake = attending; awake && count < helpers; awake &= awake - 1)
        used[count++] = &desks[__builtin_ctzll(awake)];

    int64_t items = min_int(round_up(div_up(end - begin, count + 1), ITEM_GRAIN), MOST_ITEMS);
    for (int i = 0; i < count; i++) {
        used[i]->task = task;
        used[i]->context = context;
        used[i]->begin = min_int(begin + (i + 1) * items, end);
        used[i]->end = min_int(begin + (i + 2) * items, end);
        atomic_store_explicit(&used[i]->state, DESK_OFFERED, memory_order_release);
    }
    if (worker_count - sleepers < helpers)
        wake_one();
    task(context, begin, min_int(begin + items, end));

    /* Each desk is in another core's cache, and those misses should overlap. */
    for (int i = 0; i < count; i++)
        __builtin_prefetch(used[i]);
    for (int i = 0; i < count; i++)
        run_offered(used[i]); /* its worker is busy, asleep, or has no core */
    for (int i = 0, polls = 0, turns = 0; i < count; polls++) {
        if (used[i]->state == DESK_EMPTY)
            i++;
        else if (polls < EAGER_POLLS)
            _mm_pause();
        else
            relax(&turns);
    }
    return min_int(begin + (count + 1) * items, end);
}

bool workers_share(workers_task *task, const void *context, int64_t count, int threads)
{
    static struct {
        _Alignas(64) atomic_bool is_taken;
    } turn;
    int helpers = (int)min_int(min_int(threads, count / LEAST_ITEMS) - 1, DESKS);
    sigset_t before;

    thread_block_signals(&before);

    bool has_turn = !atomic_exchange(&turn.is_taken, true);
    for (int64_t done = 0; has_turn && done < count;)
        done = share_round(task, context, done, count, helpers);
    if (has_turn)
        turn.is_taken = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_turn;
}
