#include "dispatch/policy.h"

#include "base/host.h"
#include "base/room.h"
#include "dispatch/profile.h"
#include "dispatch/report.h"

/* How much better the GPU must seem. The estimates are rough, and rougher for a library that they
 * were not fitted to. */
static double margin(const struct cpu_library *library)
{
    return library->is_openblas ? 1.08 : 1.5;
}

/* Below this padded volume a call gains too little to be worth an estimate. The CPU is at its best
 * in gemm, and a routine that is given factors may do no more than read them. */
static double small_volume(enum routine_id routine, enum type type)
{
    static const uint16_t edges[ROUTINE_COUNT] = {
        [ROUTINE_GEMM] = 145,  [ROUTINE_GETRS] = 200, [ROUTINE_POTRS] = 170,
        [ROUTINE_TRTRS] = 200, [ROUTINE_GECON] = 680, [ROUTINE_POCON] = 680};
    double edge = edges[routine] ?: 125;

    return edge * edge * edge * 2 / type_fma_flops(type);
}

/* By all calls, and by LAPACK calls alone, which also need cuSOLVER. */
static _Atomic int64_t missed_ns, solver_missed_ns;

/* The CPU's work on such calls since CUDA began to start beside it. */
static _Atomic int64_t overlapped_ns;

static double least_volume(enum routine_id routine, enum type type)
{
    double min_size = (double)settings_get()->min_size[routine][type];

    return min_size < 0 ? small_volume(routine, type) : min_size * min_size * min_size;
}

double dispatch_small_limit(enum routine_id routine, enum type type)
{
    const struct settings *settings = settings_get();
    enum route route = settings->route[routine][type];

    if (log_tracing() || report_is_wanted() || route == ROUTE_GPU || settings->device_pointers)
        return 0;
    if (route == ROUTE_CPU)
        return __builtin_inf();
    return least_volume(routine, type);
}

static bool is_small(const struct request *request, const struct workload *work)
{
    return workload_volume(work, WORKLOAD_PADDING) <
           small_volume(request->args.routine, work->type);
}

static void estimate(const struct request *request, const struct workload *work,
                     struct outlook outlook, struct outcome *outcome)
{
    const struct profile *profile = is_small(request, work) ? NULL : profile_get();
    const struct cpu_library *library = request->cpu;
    int threads = model_cpu_threads(library);
    struct cpu_rates cpu =
        profile_cpu_rates(profile, library, (int)clamp_int(threads, 1, host_core_share()));
    struct gpu_rates gpu =
        outlook.rates ? *outlook.rates
                      : profile_best_rates(profile, work->type, fleet_copy_threads(settings_get()));

    outcome->cpu_estimate_s = model_cpu_s(&cpu, work);
    outcome->gpu_estimate_s = model_gpu_s(&gpu, work);
}

/* Start-up is paid once the missed gains would cover it. The CPU goes on working meanwhile, until a
 * call gains more than it has to wait. With CUDA's files in the page cache, as they usually are,
 * the wait is half of what the account assumes. */
static enum status judge_startup(struct outlook outlook, struct outcome *outcome)
{
    double gain_s = outcome->cpu_estimate_s - outcome->gpu_estimate_s;
    double cuda_s =
        outlook.started || settings_get()->warm ? 0 : profile_cuda_start_s(profile_get());
    double solver_s = outcome->needs_solver && !outlook.solver_started
                          ? profile_solver_start_s(profile_get())
                          : 0;

    if (1e-9 * (double)solver_missed_ns + gain_s < solver_s ||
        1e-9 * (double)missed_ns + gain_s < solver_s + cuda_s)
        return STATUS_STARTUP;
    outcome->starts_cuda = gain_s < cuda_s / 2 - 1e-9 * (double)overlapped_ns;
    return outcome->starts_cuda ? STATUS_STARTUP : STATUS_OK;
}

static enum status judge(const struct request *request, const struct call *call,
                         struct outlook outlook, struct outcome *outcome)
{
    enum routine_id routine = request->args.routine;
    enum type type = request->args.type;
    enum route route = settings_get()->route[routine][type];
    bool has_min_size = settings_get()->min_size[routine][type] >= 0;
    struct workload work = workload_of(request->family, &request->args, call);

    outcome->needs_solver = call->solver.op != SOLVER_NONE;
    outcome->must_gain = route == ROUTE_AUTO && !has_min_size;
    if (outcome->must_gain && is_small(request, &work))
        return STATUS_SMALL;
    estimate(request, &work, outlook, outcome);
    outcome->grounds = "route";
    if (route != ROUTE_AUTO)
        return route == ROUTE_CPU ? STATUS_ROUTE : outlook.closed;
    outcome->grounds = "min_size";
    if (has_min_size)
        return workload_volume(&work, 0) < least_volume(routine, type) ? STATUS_MIN_SIZE
                                                                       : outlook.closed;
    outcome->grounds = "faster";
    if (margin(request->cpu) * outcome->gpu_estimate_s > outcome->cpu_estimate_s)
        return STATUS_SLOWER;
    return outlook.closed ?: judge_startup(outlook, outcome);
}

/* Whether CUDA's start fits into the host's memory beside the call's output. Of a LAPACK call only
 * the output's size is known, but a job needs as much for its undo copy. */
static bool has_room_to_start(const struct request *request, const struct call *call,
                              const struct outcome *outcome)
{
    /* A look takes as long as a small call, so a refusal stands for this much of the CPU's work. */
    static const int64_t REFUSAL_NS = 20000000;
    static _Atomic int64_t refused_ns;

    int64_t bytes = session_start_bytes();
    struct room room = {0};

    if (bytes == 0)
        return true;
    refused_ns -= (int64_t)(1e9 * outcome->cpu_estimate_s);
    if (refused_ns > 0)
        return false;

    bool fits = (request->family->run ? room_claim(&room, (int64_t)call->cost.bytes_down)
                                      : room_claim_output(&room, call->blas.c)) &&
                room_claim(&room, bytes);
    refused_ns = fits ? 0 : REFUSAL_NS;
    return fits;
}

void policy_decide(const struct request *request, const struct call *call, struct outlook outlook,
                   struct outcome *outcome)
{
    outcome->status = judge(request, call, outlook, outcome);

    /* To learn that the card is too slow, a call need not wait until `warm` has opened it. */
    if (outcome->status == STATUS_OK && !outlook.rates && settings_get()->warm)
        outcome->status = judge(request, call, session_await_outlook(request->args.type), outcome);
    if ((outcome->status == STATUS_OK || outcome->starts_cuda) &&
        !has_room_to_start(request, call, outcome)) {
        outcome->status = STATUS_NO_MEMORY;
        outcome->starts_cuda = false;
    }
}

void policy_note_missed(const struct outcome *outcome)
{
    int64_t gain_ns = (int64_t)(1e9 * (outcome->cpu_estimate_s - outcome->gpu_estimate_s));

    missed_ns += gain_ns;
    if (outcome->needs_solver)
        solver_missed_ns += gain_ns;
    if (outcome->starts_cuda)
        overlapped_ns += (int64_t)(1e9 * outcome->cpu_estimate_s);
}
