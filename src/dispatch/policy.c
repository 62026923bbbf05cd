#include "dispatch/policy.h"

#include "base/host.h"
#include "base/names.h"
#include "model/profile.h"
#include "observe/report.h"
#include "runtime/reuse.h"

/* The estimates are rough, and rougher for a library that the model does not describe. */
double policy_margin(const struct cpu_library *library)
{
    return library->is_openblas ? 1.35 : 1.5;
}

/* Below this padded volume a call gains too little to be worth an estimate. */
static double small_volume(const struct routine *routine, enum routine_id id, enum type type)
{
    double order = routine->small_order ?: 125;

    if (routine_family(id) == FAMILY_LEVEL2)
        return (double)REUSE_FROM_BYTES / (double)type_bytes(type);
    return order * order * order * 2 / type_fma_flops(type);
}

static double least_volume(const struct routine *routine, enum routine_id id, enum type type)
{
    double min_size = (double)settings_get()->min_size[id][type];

    if (min_size < 0)
        return small_volume(routine, id, type);
    return min_size * min_size * (routine_family(id) == FAMILY_LEVEL2 ? 1 : min_size);
}

double policy_small_limit(const struct routine *routine, enum routine_id id, enum type type)
{
    const struct settings *settings = settings_get();
    enum route route = settings->route[id][type];
    bool may_be_on_card = settings->device_pointers && routine_family(id) != FAMILY_LEVEL2;

    if (log_tracing() || report_is_wanted() || route == ROUTE_GPU || may_be_on_card)
        return 0;
    if (route == ROUTE_CPU)
        return __builtin_inf();
    return least_volume(routine, id, type);
}

static bool is_small(const struct call *call)
{
    return call_volume(call, POLICY_PADDING) <
           small_volume(call->routine, call->in->routine, call->in->type);
}

struct gpu_rates policy_gpu_rates(const struct call *call, struct readiness readiness)
{
    return readiness.rates ? *readiness.rates
                           : profile_best_rates(is_small(call) ? NULL : profile_get(),
                                                call->in->type, cards_copy_threads(settings_get()));
}

double policy_cpu_s(const struct call *call, const struct cpu_library *library, int cores)
{
    return profile_cpu_s(is_small(call) ? NULL : profile_get(), library,
                         (int)clamp_int(model_cpu_threads(library), 1, cores), &call->cost);
}

/* Sets both estimates, and the method that the GPU's is for. */
static void estimate(const struct call *call, const struct cpu_library *library,
                     struct readiness readiness, struct outcome *outcome)
{
    struct gpu_rates gpu = policy_gpu_rates(call, readiness);

    outcome->cpu_estimate_s = policy_cpu_s(call, library, host_core_share());
    outcome->method = NULL;
    for (int i = 0; i < ROUTINE_METHODS; i++) {
        const struct method *method = call->routine->methods[i];

        if (!method || !method->estimate)
            continue;

        double seconds = method->estimate(call, &gpu);
        if (!outcome->method || seconds < outcome->gpu_estimate_s) {
            outcome->method = method;
            outcome->gpu_estimate_s = seconds;
        }
    }
}

static enum status judge(const struct call *call, const struct cpu_library *library,
                         struct readiness readiness, struct outcome *outcome)
{
    enum routine_id routine = call->in->routine;
    enum type type = call->in->type;
    enum route route = settings_get()->route[routine][type];
    bool has_min_size = settings_get()->min_size[routine][type] >= 0;

    outcome->must_gain = route == ROUTE_AUTO && !has_min_size;
    if (outcome->must_gain && is_small(call))
        return STATUS_SMALL;
    estimate(call, library, readiness, outcome);
    outcome->grounds = "route";
    if (route != ROUTE_AUTO)
        return route == ROUTE_CPU ? STATUS_ROUTE : readiness.closed;
    outcome->grounds = "min_size";
    if (has_min_size)
        return call_volume(call, 0) < least_volume(call->routine, routine, type) ? STATUS_MIN_SIZE
                                                                                 : readiness.closed;
    outcome->grounds = "faster";
    if ((call->routine->needs_kept && call->cost.bytes_kept == 0) ||
        policy_margin(library) * outcome->gpu_estimate_s > outcome->cpu_estimate_s)
        return STATUS_SLOWER;
    return readiness.closed;
}

void policy_decide(const struct call *call, const struct cpu_library *library,
                   struct readiness readiness, struct outcome *outcome)
{
    outcome->status = judge(call, library, readiness, outcome);

    /* To learn that the card is too slow, a call need not wait until `warm` has opened it. */
    if (outcome->status == STATUS_OK && !readiness.rates && settings_get()->warm)
        outcome->status = judge(call, library, start_await_readiness(call->in->type), outcome);
}
