/* The measurements. Each grows its problem until that takes long enough, so a slow machine is done
 * as soon as a fast one. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi/provider.h"
#include "base/clock.h"
#include "base/host.h"
#include "cli/cli.h"
#include "cli/probe.h"
#include "cli/tune.h"

enum { TRIES = 3, LARGEST = 4096 };

/* The shortest of a few tries, of which the first also warms up. */
#define BEST_OF_TRIES(best_s, work)                                                                \
    do {                                                                                           \
        (best_s) = __builtin_inf();                                                                \
        for (int try = 0; try < TRIES; try++) {                                                    \
            double began_s = clock_seconds();                                                      \
            work;                                                                                  \
            (best_s) = min_real(best_s, clock_seconds() - began_s);                                \
        }                                                                                          \
    } while (0)

/* One timing on an n x n operand. */
struct trial {
    enum status (*run)(struct trial *trial);
    void (*on_card)(struct job *job, const void *trial);
    struct card *card;
    const struct binding *binding;
    struct matrix operand;
    double *seconds;
};

static void require(enum status status)
{
    if (status == STATUS_OK)
        return;
    tune_clear_progress();
    CLI_FAIL(EXIT_FAILURE, "cannot tune without a working GPU (%s); see `liftblas doctor`",
             *cuda_last_error() ? cuda_last_error() : status_text(status));
}

/* Zeros would draw less power, and so run at a higher clock than real data does. */
static struct matrix random_matrix(enum type type, int64_t n)
{
    struct matrix m = probe_matrix(type, n);
    int64_t bytes = type_bytes(type);
    uint64_t state = 1;

    for (char *at = m.data; at < m.data + n * n * bytes; at += bytes) {
        double value = (double)(int64_t)random_next(&state) * 0x1p-63;

        scalar_store(type, (struct scalar){value, 0.7 - value}, at);
    }
    return m;
}

/* Returns n^power a second, at the first size that takes long enough or the last that fits. */
static double climb(struct trial trial, enum type type, int power)
{
    static const int64_t sizes[] = {256, 384, 512, 768, 1024, 1536, 2048, 3072, LARGEST};
    static const double ENOUGH_S = 0.03;
    double seconds = 0, rate = 0;

    trial.seconds = &seconds;
    for (int i = 0; i < COUNT_OF(sizes) && seconds < ENOUGH_S; i++) {
        double n = (double)sizes[i];

        trial.operand = random_matrix(type, sizes[i]);

        enum status status = trial.run(&trial);
        probe_free(trial.operand);
        if (status == STATUS_NO_MEMORY && rate > 0)
            break;
        require(status);
        rate = n * n * (power == 3 ? n : 1) / seconds;
    }
    return rate;
}

static struct blas square_of(struct matrix a, struct matrix c)
{
    return (struct blas){.op = BLAS_GEMM, .alpha = SCALAR(1), .a = a, .b = a, .c = c};
}

static enum status multiply_on_cpu(struct trial *trial)
{
    const struct signature *gemm = trial->binding->signature;
    struct blas call = square_of(trial->operand, probe_matrix(gemm->type, trial->operand.rows));
    struct blas_flat flat = blas_flatten(&call);
    union arg values[ARG_COUNT];

    for (int i = 0; i < ARG_COUNT; i++) /* the hidden lengths of Fortran's flags */
        values[i].integer = 1;
    args_encode(&flat, BLAS_GEMM, &(struct args){.position = gemm->position, .type = gemm->type},
                values);
    BEST_OF_TRIES(*trial->seconds, gemm->invoke(trial->binding->target, values));
    probe_free(call.c);
    return STATUS_OK;
}

static void measure_blas(struct tuning *tuning, double *flops, const char *where)
{
    struct profile *profile = &tuning->profile;
    struct binding binding;
    Dl_info info;

    for (enum type type = 0; type < TYPE_COUNT; type++) {
        if (!probe_bind_gemm(type, &binding)) {
            profile->blas_threads = 0;
            tuning->steps_done += TYPE_COUNT - type;
            return;
        }
        tune_step(tuning, "%cgemm on %s", type_letter(type), where);
        flops[type] = type_fma_flops(type) *
                      climb((struct trial){.run = multiply_on_cpu, .binding = &binding}, type, 3);
    }

    int threads = model_cpu_threads(&binding.cpu);
    profile->blas_threads =
        model_cpu_rates(&binding.cpu, (int)clamp_int(threads, 1, host_cores())).threads;
    profile->vector_bytes = binding.cpu.vector_bytes;
    profile->has_fma = binding.cpu.has_fma;
    tuning->is_openblas = binding.cpu.is_openblas;
    if (dladdr((void *)binding.target, &info))
        log_escape(tuning->blas_path, sizeof tuning->blas_path, info.dli_fname);
}

void tune_blas_on_one_core(struct tuning *tuning)
{
    static const char *const variables[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                            "MKL_NUM_THREADS", "BLIS_NUM_THREADS"};

    for (int i = 0; i < COUNT_OF(variables); i++)
        cli_setenv(variables[i], "1");
    measure_blas(tuning, tuning->profile.core_flops, "one core");
}

void tune_blas_on_all_cores(struct tuning *tuning)
{
    struct profile *profile = &tuning->profile;

    measure_blas(tuning, profile->all_flops, "all cores");

    /* On a busy machine the threads wait for each other, which says nothing of the hardware. */
    for (enum type type = 0; type < TYPE_COUNT; type++)
        profile->all_flops[type] = max_real(profile->all_flops[type], profile->core_flops[type]);
}

struct sweep {
    struct batch batch;
    char *memory;
    int64_t part_bytes;
    bool reads;
};

static void sweep_part(const struct batch *batch, int part)
{
    const struct sweep *sweep = (const struct sweep *)batch;
    char *memory = sweep->memory + part * sweep->part_bytes;

    if (!sweep->reads)
        memset(memory, 1, (size_t)sweep->part_bytes);
    else if (memchr(memory, 0, (size_t)sweep->part_bytes))
        abort();
}

static void sweep_alone(const struct sweep *sweep, int parts)
{
    for (int part = 0; part < parts; part++)
        sweep_part(&sweep->batch, part);
}

static void sweep_together(struct sweep *sweep, int parts)
{
    workers_post(&sweep->batch, parts, URGENCY_NOW);
    batch_wait(&sweep->batch);
}

void tune_host_memory(struct tuning *tuning)
{
    enum { PARTS = 256 };
    int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t bytes = clamp_int(4 * sysconf(_SC_LEVEL3_CACHE_SIZE), 256 * MIB, GIB);
    struct sweep sweep = {.batch.run = sweep_part,
                          .part_bytes = min_int(bytes, installed / 8) / PARTS};
    double core_s, all_s, swept_bytes = (double)(PARTS * sweep.part_bytes);

    tune_step(tuning, "the host's memory");
    sweep.memory = pool_map_host(PARTS * sweep.part_bytes);
    if (!sweep.memory)
        CLI_FAIL(EXIT_BROKEN, "out of memory");
    workers_start(host_cores());
    sweep_together(&sweep, PARTS);
    sweep.reads = true;
    BEST_OF_TRIES(all_s, sweep_together(&sweep, PARTS));
    BEST_OF_TRIES(core_s, sweep_alone(&sweep, PARTS));
    tuning->profile.cores = host_cores();
    tuning->profile.core_bytes_s = swept_bytes / core_s;
    tuning->profile.all_bytes_s = swept_bytes / min_real(all_s, core_s);
}

/* Uploads the operand, and returns a second matrix of its size. */
static struct matrix place(struct job *job, const struct trial *trial, struct matrix *operand)
{
    struct matrix host = trial->operand;

    *operand = job_matrix(job, host.type, host.rows, host.cols);
    job_upload(job, host, *operand);
    return job_matrix(job, host.type, host.rows, host.cols);
}

static void multiply_on_card(struct job *job, const void *context)
{
    const struct trial *trial = context;
    struct matrix a, c = place(job, trial, &a);
    struct blas call = square_of(a, c);

    BEST_OF_TRIES(*trial->seconds, (job_blas(job, &call), job_finish(job)));
}

static void copy_on_card(struct job *job, const void *context)
{
    const struct trial *trial = context;
    struct matrix from, to = place(job, trial, &from);

    BEST_OF_TRIES(*trial->seconds, (job_copy(job, from, to), job_finish(job)));
}

static void cross_link(struct job *job, const void *context)
{
    const struct trial *trial = context;
    struct matrix host = trial->operand, device = job_matrix(job, host.type, host.rows, host.cols);

    BEST_OF_TRIES(*trial->seconds,
                  (job_upload(job, host, device), job_download(job, device, host)));
}

static enum status run_on_card(struct trial *trial)
{
    return probe_job(trial->card, trial->on_card, trial);
}

static double climb_on_card(struct card *card, void (*body)(struct job *, const void *),
                            enum type type, int power)
{
    return climb((struct trial){.run = run_on_card, .on_card = body, .card = card}, type, power);
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median time of the smallest product that is worth a thought, in single precision so that
 * no card's arithmetic counts. */
static double time_calls(struct card *card, int count)
{
    enum { N = 128, MOST = 31 };
    struct matrix a = random_matrix(TYPE_S, N), c = random_matrix(TYPE_S, N);
    double seconds[MOST];

    count = (int)min_int(count, MOST);
    for (int i = 0; i < count; i++) {
        double began_s = clock_seconds();

        require(probe_multiply(card, a, a, c));
        seconds[i] = clock_seconds() - began_s;
    }
    probe_free(a);
    probe_free(c);
    qsort(seconds, (size_t)count, sizeof *seconds, compare_reals);
    return seconds[count / 2];
}

static void keep_shorter(double *kept_s, double seconds)
{
    *kept_s = *kept_s > 0 ? min_real(*kept_s, seconds) : seconds;
}

static struct cards *start_up(struct tuning *tuning)
{
    struct cards *cards = NULL;
    double began_s = clock_seconds();

    require(probe_cards(&cards));
    time_calls(cards->at, 1);

    double started_s = clock_seconds();
    keep_shorter(&tuning->profile.cuda_start_s, started_s - began_s);
    tuning->has_solver = probe_solver(cards->at) == STATUS_OK;
    keep_shorter(&tuning->profile.solver_start_s,
                 tuning->has_solver ? clock_seconds() - started_s : profile_solver_start_s(NULL));
    return cards;
}

/* `gpus` may list a card more than once. */
static bool is_repeat(const struct cards *cards, int index)
{
    for (int i = 0; i < index; i++) {
        if (cards->at[i].ordinal == cards->at[index].ordinal)
            return true;
    }
    return false;
}

void tune_start_up(struct tuning *tuning)
{
    const char *path = settings_get()->cpu_blas;
    const struct cards *cards = start_up(tuning);
    void *library = NULL;
    const char *problem = *path ? provider_open(path, &library) : NULL;

    if (problem) {
        tune_clear_progress();
        CLI_FAIL(EXIT_FAILURE, "cpu_blas %s: %s", path, problem);
    }
    for (int i = 0; i < cards->count; i++) {
        if (!is_repeat(cards, i))
            tuning->cards[tuning->card_count++] = cards->at[i].properties;
    }
}

void tune_cards(struct tuning *tuning)
{
    const struct cards *cards = start_up(tuning);
    const double both_ways_bytes = 2 * (double)type_bytes(TYPE_Z);

    for (int i = 0; i < cards->count; i++) {
        struct card *card = &cards->at[i];
        struct profile_card measured = profile_card_for(&card->properties);

        if (is_repeat(cards, i))
            continue;
        tune_step(tuning, "the link and memory of GPU %d", card->ordinal);
        measured.copy_threads = cards->copy_threads;
        measured.call_s = time_calls(card, INT_MAX);
        measured.link_bytes_s = both_ways_bytes * climb_on_card(card, cross_link, TYPE_Z, 2);
        measured.memory_bytes_s = both_ways_bytes * climb_on_card(card, copy_on_card, TYPE_Z, 2);
        for (enum type type = 0; type < TYPE_COUNT; type++) {
            tune_step(tuning, "%cgemm on GPU %d", type_letter(type), card->ordinal);
            measured.flops[type] =
                type_fma_flops(type) * climb_on_card(card, multiply_on_card, type, 3);
        }
        tuning->profile.cards[tuning->profile.card_count++] = measured;
    }
}
