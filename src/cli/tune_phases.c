/* The phases of the CPU's LAPACK. Only whole calls can be timed, so each call's time is shared out
 * among its phases. */
#include "cli/example.h"
#include "cli/probe.h"
#include "cli/tune.h"

double tune_time_call(const struct binding *binding, int64_t n, struct cost *cost)
{
    struct example example;
    double seconds = 0;

    if (example_describe(&example, binding->signature, &(struct example_options){.n = n},
                         binding->int_bytes) == STATUS_OK &&
        example_fill(&example))
        BEST_OF_TRIES(seconds, example_fill(&example), example_run(&example, binding->target));
    *cost = example.call.cost;
    example_free(&example);
    return seconds;
}

/* Times a call of a few milliseconds and at most about order 512, near which routes are decided.
 * Returns 0 for a routine that is not this library's LAPACK. */
static double time_routine(const struct profile *profile, const struct signature *signature,
                           struct cost *cost)
{
    struct example_options options = {.n = 64};
    struct binding binding;
    struct example example;

    if (!signature || signature->family != FAMILY_LAPACK || !probe_bind(signature, &binding) ||
        !profile_describes(profile, &binding.cpu))
        return 0;
    while (
        options.n < 512 &&
        (example_describe(&example, signature, &options, sizeof options.n) != STATUS_OK ||
         profile_cpu_s(NULL, &binding.cpu, (int)profile->blas_threads, &example.call.cost) < 6e-3))
        options.n += options.n / 8;
    return tune_time_call(&binding, options.n, cost);
}

/* A kind's speed is the mean of its calls' speeds, each over the model's. A call counts by the
 * share of its estimate that is of this kind. */
void tune_phases(struct profile *profile, const struct cpu_library *library, enum cores cores)
{
    struct cpu_rates cpu = model_cpu_rates(library, (int)profile->blas_threads);
    double shares[PHASE_COUNT] = {0}, speeds[PHASE_COUNT] = {0};

    for (int i = 0; i < ROUTINE_COUNT * TYPE_COUNT; i++) {
        struct cost cost = {0};
        double seconds =
            time_routine(profile, example_signature(i / TYPE_COUNT, i % TYPE_COUNT), &cost);

        for (int j = 0; seconds > 0 && j < cost.phase_count; j++) {
            const struct phase *at = &cost.phases[j];
            double estimate_s = model_cpu_phase_s(&cpu, cost.type, at);

            shares[at->kind] += estimate_s / profile_cpu_s(NULL, library, cpu.threads, &cost);
            speeds[at->kind] += estimate_s / seconds;
            if (profile->phases[at->kind].phase.fmas == 0) /* the first stands for its kind */
                profile->phases[at->kind].phase = *at;
        }
    }
    for (enum phase_kind kind = 0; kind < PHASE_COUNT; kind++) {
        struct profile_phase *kept = &profile->phases[kind];

        if (shares[kind] > 0)
            kept->seconds[cores] =
                model_cpu_phase_s(&cpu, TYPE_D, &kept->phase) * shares[kind] / speeds[kind];
    }
}
