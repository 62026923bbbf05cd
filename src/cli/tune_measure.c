/* The measurements. Each grows its problem until that takes long enough, so a slow machine is done
 * as soon as a fast one. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi/provider.h"
#include "base/host.h"
#include "cli/cli.h"
#include "cli/example.h"
#include "cli/probe.h"
#include "cli/tune.h"
#include "routines/lapack/dense.h"
#include "runtime/runtime.h"
#include "schemes/choice.h"

enum { LARGEST = 4096 };

/* Work on n x n matrices, for a CPU library or else for a card. */
struct timing {
    enum { MULTIPLY, COPY_ON_CARD, CROSS_LINK } work;
    enum type type;
    const struct binding *binding;
    struct card *card;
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

static void work_on_card(struct job *job, const struct timing *timing, struct matrix a,
                         struct matrix c)
{
    if (timing->work == MULTIPLY) {
        job_blas(job, &(struct blas){.op = BLAS_GEMM, .alpha = SCALAR(1), .a = a, .b = a, .c = c});
    } else if (timing->work == COPY_ON_CARD) {
        job_copy(job, a, c);
    } else {
        job_upload(job, timing->operand, a);
        job_download(job, a, timing->operand);
    }
    job_finish(job);
}

static void time_on_card(struct job *job, const void *context)
{
    const struct timing *timing = context;
    int64_t n = timing->operand.rows;
    struct matrix a = job_matrix(job, timing->type, n, n), c = job_matrix(job, timing->type, n, n);

    job_upload(job, timing->operand, a);
    BEST_OF_TRIES(*timing->seconds, , work_on_card(job, timing, a, c));
}

static enum status run_timing(struct timing timing, int64_t n)
{
    if (timing.binding) {
        *timing.seconds = tune_time_call(timing.binding, n, &(struct cost){0});
        return *timing.seconds > 0 ? STATUS_OK : STATUS_NO_MEMORY;
    }
    timing.operand = random_matrix(timing.type, n);

    enum status status = probe_job(timing.card, time_on_card, &timing);
    probe_free(timing.operand);
    return status;
}

/* Returns the flops, or the bytes read and written, in a second, at the first size that takes long
 * enough or the last that fits. */
static double climb(struct timing timing)
{
    static const int64_t sizes[] = {256, 384, 512, 768, 1024, 1536, 2048, 3072, LARGEST};
    static const double ENOUGH_S = 0.03;
    double seconds = 0, rate = 0;

    timing.seconds = &seconds;
    for (int i = 0; i < COUNT_OF(sizes) && seconds < ENOUGH_S; i++) {
        double n = (double)sizes[i];
        enum status status = run_timing(timing, sizes[i]);

        if (status == STATUS_NO_MEMORY && rate > 0)
            break;
        require(status);
        rate = n * n / seconds *
               (timing.work == MULTIPLY ? n * type_fma_flops(timing.type)
                                        : 2 * (double)type_bytes(timing.type));
    }
    return rate;
}

static void measure_blas(struct tuning *tuning, double *flops, enum cores cores)
{
    const char *where = cores == ONE_CORE ? "one core" : "all cores";
    struct profile *profile = &tuning->profile;
    struct binding binding;
    Dl_info info;

    for (enum type type = 0; type < TYPE_COUNT; type++) {
        if (!probe_bind(example_signature(ROUTINE_GEMM, type), &binding)) {
            profile->blas_threads = 0;
            tuning->steps_done += TUNE_BLAS_STEPS - type;
            return;
        }
        tune_step(tuning, "%cgemm on %s", type_letter(type), where);
        flops[type] = climb((struct timing){MULTIPLY, type, .binding = &binding});
    }

    int threads = model_cpu_threads(&binding.cpu);
    profile->blas_threads =
        model_cpu_rates(&binding.cpu, (int)clamp_int(threads, 1, host_cores())).threads;
    profile->vector_bytes = binding.cpu.vector_bytes;
    profile->has_fma = binding.cpu.has_fma;
    profile->is_openblas = binding.cpu.is_openblas;
    if (dladdr((void *)binding.target, &info))
        log_escape(tuning->blas_path, sizeof tuning->blas_path, info.dli_fname);
    tune_step(tuning, "LAPACK on %s", where);
    tune_phases(profile, &binding.cpu, cores);
}

void tune_blas_on_one_core(struct tuning *tuning)
{
    static const char *const variables[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                            "MKL_NUM_THREADS", "BLIS_NUM_THREADS"};

    for (int i = 0; i < COUNT_OF(variables); i++)
        cli_setenv(variables[i], "1");
    measure_blas(tuning, tuning->profile.core_flops, ONE_CORE);
}

void tune_blas_on_all_cores(struct tuning *tuning)
{
    struct profile *profile = &tuning->profile;

    measure_blas(tuning, profile->all_flops, ALL_CORES);

    /* On a busy machine the threads wait for each other, which says nothing of the hardware.
     * On an idle one they may still cost LAPACK a little more than they gain. */
    for (enum type type = 0; type < TYPE_COUNT; type++)
        profile->all_flops[type] = max_real(profile->all_flops[type], profile->core_flops[type]);
    for (struct profile_phase *at = profile->phases; at < profile->phases + PHASE_COUNT; at++)
        at->seconds[ALL_CORES] = min_real(at->seconds[ALL_CORES], 1.5 * at->seconds[ONE_CORE]);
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
    BEST_OF_TRIES(all_s, , sweep_together(&sweep, PARTS));
    BEST_OF_TRIES(core_s, , for (int i = 0; i < PARTS; i++) sweep_part(&sweep.batch, i));
    tuning->profile.cores = host_cores();
    tuning->profile.core_bytes_s = swept_bytes / core_s;
    tuning->profile.all_bytes_s = swept_bytes / min_real(all_s, core_s);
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
    tuning->has_solver = probe_job(cards->at, dense_exercise_solver, NULL) == STATUS_OK;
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

/* Replaces what the library would find stored. All zero if the card cannot run the scheme. */
static struct trial try_scheme(struct card *card, enum type type)
{
    const struct scheme *scheme = scheme_for(type);
    struct trial trial = {0};
    struct session session;

    require(session_enter(&session, SESSION_FOR_COMPUTING));

    struct lease *lease = session_lease(&session, card);
    enum status status = session_use(lease) ?: scheme->load(lease) ?: trial_run(scheme, lease, &trial);
    if (status == STATUS_OK)
        trial_write(scheme, card, &trial); /* if that fails, so does storing the profile */
    session_leave(&session);
    require(status == STATUS_OPTION || status == STATUS_NO_MEMORY ? STATUS_OK : status);
    return trial;
}

void tune_cards(struct tuning *tuning)
{
    const struct cards *cards = start_up(tuning);

    for (int i = 0; i < cards->count; i++) {
        struct card *card = &cards->at[i];
        struct profile_card measured = profile_card_for(&card->properties);
        struct trial *trials = tuning->trials[tuning->profile.card_count];

        if (is_repeat(cards, i))
            continue;
        tune_step(tuning, "the link and memory of GPU %d", card->ordinal);
        measured.copy_threads = cards->copy_threads;
        measured.call_s = time_calls(card, INT_MAX);
        measured.link_bytes_s = climb((struct timing){CROSS_LINK, TYPE_Z, .card = card});
        measured.memory_bytes_s = climb((struct timing){COPY_ON_CARD, TYPE_Z, .card = card});
        for (enum type type = 0; type < TYPE_COUNT; type++) {
            tune_step(tuning, "%cgemm on GPU %d", type_letter(type), card->ordinal);
            measured.flops[type] = climb((struct timing){MULTIPLY, type, .card = card});
            card->rates.flops[type] = measured.flops[type]; /* which sizes the trial */
            if (!type_is_complex(type))
                trials[type] = try_scheme(card, type);
        }
        measured.emulation_speedup = trials[TYPE_D].is_disturbed ? 0 : trial_gain(&trials[TYPE_D]);
        tuning->profile.cards[tuning->profile.card_count++] = measured;
    }
}
