#include "model/profile.h"

#include <pthread.h>

static const struct profile *in_force;

static void load(void)
{
    static struct machine machine;
    static struct profile profile;
    int cancel;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    profile_find(&machine);

    const char *cause = profile_load(&machine, &profile);
    if (!cause)
        in_force = &profile;
    else if (*cause)
        log_warn("ignoring the profile %s: %s; `liftblas tune` replaces it", machine.path, cause);
    pthread_setcancelstate(cancel, NULL);
}

const struct profile *profile_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return in_force;
}

/* The rate on another number of threads. It lies between the measured rate and that in proportion
 * to the threads, as near to `expected` as that allows. */
static double on_threads(double measured, double measured_threads, int threads, double expected)
{
    double linear = measured * threads / measured_threads;

    return min_real(max_real(expected, min_real(measured, linear)), max_real(measured, linear));
}

struct cpu_library profile_library(const struct profile *profile)
{
    return (struct cpu_library){NULL, (int)profile->vector_bytes, profile->has_fma != 0,
                                .is_openblas = profile->is_openblas != 0};
}

bool profile_describes(const struct profile *profile, const struct cpu_library *library)
{
    return profile && profile->blas_threads > 0 && profile->vector_bytes == library->vector_bytes &&
           (profile->is_openblas != 0) == library->is_openblas;
}

struct cpu_rates profile_cpu_rates(const struct profile *profile, const struct cpu_library *library,
                                   int threads)
{
    struct cpu_rates cpu = model_cpu_rates(library, threads);

    if (!profile)
        return cpu;
    cpu.core_bytes_s = profile->core_bytes_s;
    cpu.all_bytes_s = profile->all_bytes_s;
    if (cpu.threads > profile->cores)
        cpu.all_bytes_s = on_threads(cpu.all_bytes_s, profile->cores, cpu.threads,
                                     model_cpu_rates(library, threads).all_bytes_s);

    /* Optimised libraries differ by their vectors. The reference loops say nothing about them. */
    if (profile->blas_threads == 0 || (profile->vector_bytes == 0) != (library->vector_bytes == 0))
        return cpu;

    struct cpu_library measured = profile_library(profile);
    struct cpu_rates modelled = model_cpu_rates(&measured, 1);
    cpu.pace = profile->core_flops[TYPE_D] / modelled.core_flops[TYPE_D];
    for (enum type type = 0; type < TYPE_COUNT; type++) {
        double flops = on_threads(profile->all_flops[type], profile->blas_threads, cpu.threads,
                                  profile->core_flops[type] * cpu.threads);

        cpu.core_flops[type] *= flops / cpu.threads / modelled.core_flops[type];
    }
    return cpu;
}

/* A phase's measured time over the model's. A library takes other paths as soon as it has a second
 * thread, so the time on one core speaks for that case alone. */
static double slowdown(const struct profile *profile, const struct cpu_library *library,
                       int threads, enum phase_kind kind)
{
    if (!profile_describes(profile, library) || profile->phases[kind].phase.fmas == 0)
        return 1;

    const struct profile_phase *timed = &profile->phases[kind];
    struct cpu_rates cpu =
        profile_cpu_rates(profile, library, threads == 1 ? 1 : (int)profile->blas_threads);

    return timed->seconds[threads == 1 ? ONE_CORE : ALL_CORES] /
           model_cpu_phase_s(&cpu, TYPE_D, &timed->phase);
}

double profile_cpu_s(const struct profile *profile, const struct cpu_library *library, int threads,
                     const struct cost *cost)
{
    struct cpu_rates cpu = profile_cpu_rates(profile, library, threads);
    double seconds = 0;

    for (const struct phase *at = cost->phases; at < cost->phases + cost->phase_count; at++)
        seconds +=
            model_cpu_phase_s(&cpu, cost->type, at) * slowdown(profile, library, threads, at->kind);
    return seconds;
}

const struct profile_card *profile_lookup(const struct profile *profile,
                                          const struct profile_card *card)
{
    const struct profile_card *found = NULL;

    for (int i = 0; profile && i < profile->card_count; i++) {
        const struct profile_card *entry = &profile->cards[i];

        if (!strcmp(entry->name, card->name) && (!found || !strcmp(entry->address, card->address)))
            found = entry;
    }
    return found;
}

static struct gpu_rates corrected(struct gpu_rates gpu, const struct profile_card *card,
                                  int copy_threads)
{
    if (!card)
        return gpu;
    memcpy(gpu.flops, card->flops, sizeof gpu.flops);
    if (card->emulation_speedup > 0)
        gpu.emulated_flops = card->emulation_speedup * card->flops[TYPE_D];
    gpu.memory_bytes_s = card->memory_bytes_s;
    gpu.link_bytes_s =
        on_threads(card->link_bytes_s, card->copy_threads, copy_threads, gpu.link_bytes_s);
    gpu.call_s = card->call_s;
    return gpu;
}

struct gpu_rates profile_gpu_rates(const struct profile *profile, const struct cuda_card *card,
                                   double pcie_bytes_s, int copy_threads)
{
    struct profile_card wanted = profile_card_for(card);

    return corrected(model_gpu_rates(card, pcie_bytes_s, copy_threads),
                     profile_lookup(profile, &wanted), copy_threads);
}

struct gpu_rates profile_best_rates(const struct profile *profile, enum type type, int copy_threads)
{
    const struct profile_card *best = NULL;

    for (int i = 0; profile && !profile->partial && i < profile->card_count; i++) {
        if (!best || profile->cards[i].flops[type] > best->flops[type])
            best = &profile->cards[i];
    }

    struct gpu_rates assumed = model_gpu_rates(NULL, 0, copy_threads);
    assumed.emulated_flops = 0; /* unless the profile says that its card can */
    return corrected(assumed, best, copy_threads);
}

double profile_cuda_start_s(const struct profile *profile)
{
    return profile ? profile->cuda_start_s : MODEL_CUDA_START_S;
}

double profile_solver_start_s(const struct profile *profile)
{
    return profile ? profile->solver_start_s : MODEL_SOLVER_START_S;
}
