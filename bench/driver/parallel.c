#include "driver/parallel.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>

#include "base/arith.h"

/* Runs of columns are dealt out in turn, which also balances a triangle. */
enum { RUNS_PER_THREAD = 8, ELEMENTS_PER_THREAD = 1 << 17 };

struct share {
    parallel_task *task;
    void *context;
    int thread, threads;
    int64_t cols;
};

static void *run_share(void *argument)
{
    const struct share *share = argument;
    int64_t run = div_up(share->cols, (int64_t)share->threads * RUNS_PER_THREAD);

    for (int64_t begin = share->thread * run; begin < share->cols; begin += share->threads * run)
        for (int64_t col = begin; col < min_int(begin + run, share->cols); col++)
            share->task(share->context, share->thread, col);
    return NULL;
}

int parallel_threads(struct matrix storage)
{
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof(cores), &cores) != 0)
        err(1, "sched_getaffinity");
    return (int)clamp_int(storage.rows * storage.cols / ELEMENTS_PER_THREAD, 1,
                          min_int(CPU_COUNT(&cores), PARALLEL_MAX));
}

void parallel_columns(struct matrix storage, parallel_task *task, void *context)
{
    int threads = parallel_threads(storage);
    struct share shares[PARALLEL_MAX];
    pthread_t ids[PARALLEL_MAX];

    for (int i = threads - 1; i >= 0; i--) {
        shares[i] = (struct share){task, context, i, threads, storage.cols};
        if (i == 0)
            run_share(&shares[i]);
        else if (pthread_create(&ids[i], NULL, run_share, &shares[i]) != 0)
            errx(1, "cannot start a thread");
    }
    for (int i = 1; i < threads; i++)
        pthread_join(ids[i], NULL);
}
