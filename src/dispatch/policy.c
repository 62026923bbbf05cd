#include "dispatch/policy.h"

#include "base/host.h"
#include "base/room.h"
#include "model/profile.h"
#include "observe/report.h"

/* How much better the GPU must seem. The estimates are rough, and rougher for a library that
 * the model does not describe. */
static double margin(const struct cpu_library *library)
{
    return library->is_openblas ? 1.35 : 1.5;
}

/* Below this padded volume a call gains too little to be worth an estimate. */
static double small_volume(const struct routine *routine, enum type type)
{
    double order = routine->small_order ?: 125;

    return order * order * order * 2 / type_fma_flops(type);
}

/* By all calls, and by LAPACK calls alone, which also need cuSOLVER. */
static _Atomic int64_t missed_ns, solver_missed_ns;

/* The CPU's work on such calls since CUDA began to start beside it. */
static _Atomic int64_t overlapped_ns;

static double least_volume(const struct routine *routine, enum routine_id id, enum type type)
{
    double min_size = (double)settings_get()->min_size[id][type];

    return min_size < 0 ? small_volume(routine, type) : min_size * min_size * min_size;
}

double policy_small_limit(const struct routine *routine, enum routine_id id, enum type type)
{
    const struct settings *settings = settings_get();
    enum route route = settings->route[id][type];

    if (log_tracing() || report_is_wanted() || route == ROUTE_GPU || settings->device_pointers)
        return 0;
    if (route == ROUTE_CPU)
        return __builtin_inf();
    return least_volume(routine, id, type);
}

static bool is_small(const struct call *call)
{
    return call_volume(call, POLICY_PADDING) < small_volume(call->routine, call->in->type);
}

/* Sets both estimates, and the method that the GPU's is for. */
static void estimate(const struct call *call, const struct cpu_library *library,
                     struct readiness readiness, struct outcome *outcome)
{
    const struct profile *profile = is_small(call) ? NULL : profile_get();
    int threads = (int)clamp_int(model_cpu_threads(library), 1, host_core_share());
    struct gpu_rates gpu = readiness.rates ? *readiness.rates
                                           : profile_best_rates(profile, call->in->type,
                                                                cards_copy_threads(settings_get()));

    outcome->cpu_estimate_s = profile_cpu_s(profile, library, threads, &call->cost);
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

/* Start-up is paid once the missed gains would cover it. The CPU goes on working meanwhile, until a
 * call gains more than it has to wait. With CUDA's files in the page cache, as they usually are,
 * the wait is half of what the account assumes. */
static enum status judge_startup(const struct call *call, struct readiness readiness,
                                 struct outcome *outcome)
{
    double gain_s = outcome->cpu_estimate_s - outcome->gpu_estimate_s;
    double cuda_s =
        readiness.started || settings_get()->warm ? 0 : profile_cuda_start_s(profile_get());
    double solver_s = call->solver.op != SOLVER_NONE && !readiness.solver_started
                          ? profile_solver_start_s(profile_get())
                          : 0;

    if (1e-9 * (double)solver_missed_ns + gain_s < solver_s ||
        1e-9 * (double)missed_ns + gain_s < solver_s + cuda_s)
        return STATUS_STARTUP;
    outcome->starts_cuda = gain_s < cuda_s / 2 - 1e-9 * (double)overlapped_ns;
    return outcome->starts_cuda ? STATUS_STARTUP : STATUS_OK;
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
    if (margin(library) * outcome->gpu_estimate_s > outcome->cpu_estimate_s)
        return STATUS_SLOWER;
    return readiness.closed ?: judge_startup(call, readiness, outcome);
}

/* Whether CUDA's start fits into the host's memory beside the call's output. */
static bool has_room_to_start(const struct call *call, const struct outcome *outcome)
{
    /* A look takes as long as a small call, so a refusal stands for this much of the CPU's work. */
    static const int64_t REFUSAL_NS = 20000000;
    static _Atomic int64_t refused_ns;

    int64_t bytes = start_host_bytes();
    struct room room = {0};

    if (bytes == 0)
        return true;
    refused_ns -= (int64_t)(1e9 * outcome->cpu_estimate_s);
    if (refused_ns > 0)
        return false;

    bool fits = true;
    for (int i = 0; i < OPERAND_COUNT; i++)
        fits = fits && room_claim_output(&room, call->operands[i].written);
    fits = fits && room_claim(&room, bytes);
    refused_ns = fits ? 0 : REFUSAL_NS;
    return fits;
}

void policy_decide(const struct call *call, const struct cpu_library *library,
                   struct readiness readiness, struct outcome *outcome)
{
    outcome->status = judge(call, library, readiness, outcome);

    /* To learn that the card is too slow, a call need not wait until `warm` has opened it. */
    if (outcome->status == STATUS_OK && !readiness.rates && settings_get()->warm)
        outcome->status = judge(call, library, start_await_readiness(call->in->type), outcome);
    if ((outcome->status == STATUS_OK || outcome->starts_cuda) &&
        !has_room_to_start(call, outcome)) {
        outcome->status = STATUS_NO_MEMORY;
        outcome->starts_cuda = false;
    }
}

void policy_note_missed(const struct call *call, const struct outcome *outcome)
{
    int64_t gain_ns = (int64_t)(1e9 * (outcome->cpu_estimate_s - outcome->gpu_estimate_s));

    missed_ns += gain_ns;
    if (call->solver.op != SOLVER_NONE)
        solver_missed_ns += gain_ns;
    if (outcome->starts_cuda)
        overlapped_ns += (int64_t)(1e9 * outcome->cpu_estimate_s);
}
