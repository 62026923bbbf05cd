/* The phases of the CPU's LAPACK. Only whole calls can be timed, so each call's time is shared out
 * among its phases. */
#include "cli/example.h"
#include "cli/probe.h"
#include "cli/tune.h"

struct sample {
    struct cost cost;
    double seconds;
};

/* Times a call of a few milliseconds and at most about order 512, near which routes are decided. */
static bool take_sample(const struct profile *profile, const struct signature *signature,
                        int threads, struct sample *sample)
{
    struct example_options options = {.n = 64};
    struct binding binding;
    struct example example;

    if (!signature || signature->is_level3 || !probe_bind(signature, &binding) ||
        !profile_describes(profile, &binding.cpu))
        return false;
    while (options.n < 512 &&
           (example_describe(&example, signature, &options, sizeof options.n) != STATUS_OK ||
            profile_cpu_s(NULL, &binding.cpu, threads, &example.call.cost) < 6e-3))
        options.n += options.n / 8;
    sample->seconds = tune_time_call(&binding, options.n, &sample->cost);
    return sample->seconds > 0;
}

/* Each round shares out every call's excess in proportion to the estimates of its phases. Phases
 * that only occur together end with one factor. */
static void improve(double *factors, const struct cpu_rates *cpu, const struct sample *samples,
                    int count)
{
    double found[PHASE_COUNT] = {0}, expected[PHASE_COUNT] = {0};

    for (const struct sample *at = samples; at < samples + count; at++) {
        const struct phase *phases = at->cost.phases;
        double parts_s[COUNT_OF(at->cost.phases)], total_s = 0;

        for (int i = 0; i < at->cost.phase_count; i++) {
            parts_s[i] =
                factors[phases[i].kind] * model_cpu_phase_s(cpu, at->cost.type, &phases[i]);
            total_s += parts_s[i];
        }
        for (int i = 0; i < at->cost.phase_count; i++) {
            found[phases[i].kind] += parts_s[i] / total_s;
            expected[phases[i].kind] += parts_s[i] / at->seconds;
        }
    }
    for (enum phase_kind kind = 0; kind < PHASE_COUNT; kind++)
        factors[kind] *= found[kind] > 0 ? found[kind] / expected[kind] : 1;
}

void tune_phases(struct profile *profile, const struct cpu_library *library, enum cores cores)
{
    /* More rounds would chase noise where one phase is a small part of all its calls. */
    enum { ROUNDS = 4 };
    static struct sample samples[ROUTINE_COUNT * TYPE_COUNT];
    struct cpu_rates cpu = model_cpu_rates(library, (int)profile->blas_threads);
    double factors[PHASE_COUNT];
    int count = 0;

    for (int i = 0; i < COUNT_OF(samples); i++)
        count += take_sample(profile, example_signature(i / TYPE_COUNT, i % TYPE_COUNT),
                             cpu.threads, &samples[count]);
    for (enum phase_kind kind = 0; kind < PHASE_COUNT; kind++)
        factors[kind] = 1;
    for (int round = 0; round < ROUNDS; round++)
        improve(factors, &cpu, samples, count);

    /* The first phase of each kind in double precision stands for all. */
    for (const struct sample *at = samples; at < samples + count; at++) {
        for (int i = 0; at->cost.type == TYPE_D && i < at->cost.phase_count; i++) {
            enum phase_kind kind = at->cost.phases[i].kind;
            struct profile_phase *kept = &profile->phases[kind];

            if (kept->phase.fmas == 0)
                kept->phase = at->cost.phases[i];
            kept->seconds[cores] = factors[kind] * model_cpu_phase_s(&cpu, TYPE_D, &kept->phase);
        }
    }
}
