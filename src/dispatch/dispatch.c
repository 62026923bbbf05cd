#include "dispatch/dispatch.h"

#include <errno.h>
#include <xmmintrin.h>

#include "base/clock.h"
#include "dispatch/policy.h"
#include "dispatch/presence.h"
#include "dispatch/report.h"
#include "dispatch/resident.h"
#include "dispatch/team.h"
#include "dispatch/trace.h"
#include "dispatch/verify.h"
#include "routines/lapack/dense.h"

struct lapack_job {
    const struct request *request;
    const struct call *call;
};

static void run_family(struct job *job, const void *context)
{
    const struct lapack_job *lapack = context;
    const struct request *request = lapack->request;

    dense_require(job, lapack->call->device_bytes, &lapack->call->solver);
    if (!job_ok(job))
        return;
    if (settings_get()->verify)
        verify_run(job, request->family, &request->args);
    else
        request->family->run(job, &request->args);
}

/* On the fastest card that has room. One that could never hold the problem is not opened for it. */
static void run_lapack(const struct request *request, const struct call *call,
                       const struct fleet *fleet, struct outcome *outcome)
{
    struct member *ranked[GPUS_MAX];
    int count = fleet_rank(fleet, request->args.type, ranked);

    outcome->status = STATUS_NO_MEMORY;
    for (int i = 0; i < count && outcome->status == STATUS_NO_MEMORY; i++) {
        if (call->device_bytes <= (double)ranked[i]->device.memory.cap_bytes)
            outcome->status =
                session_run_job(ranked[i], run_family, &(struct lapack_job){request, call});
    }
    if (solver_state() != SOLVER_UNTRIED)
        session_note_solver_started();
    if (outcome->status != STATUS_OK)
        return;
    outcome->done = true;
    outcome->cards = 1;
    outcome->bytes_up = call->cost.bytes_up;
    outcome->bytes_down = call->cost.bytes_down;
}

/* Not inlined, so that a call that stays on the CPU does not need this much stack. */
__attribute__((noinline)) static void offload(const struct request *request,
                                              const struct call *call, const struct blas_sink *cpu,
                                              struct outcome *outcome)
{
    struct session session;
    struct team team;

    outcome->status = session_enter(&session, SESSION_FOR_COMPUTING);
    if (outcome->status != STATUS_OK)
        return;

    /* The first decision may have rested on a guess about the card. */
    policy_decide(request, call, session_outlook(request->args.type), outcome);

    bool planned = outcome->status == STATUS_OK && !request->family->run;
    if (planned)
        team_run(&team, session.fleet, &call->blas, outcome);
    else if (outcome->status == STATUS_OK)
        run_lapack(request, call, session.fleet, outcome);
    session_leave(&session);
    if (planned)
        outcome->done = team_finish(&team, &call->blas, cpu);
}

/* A call that the CPU had to finish is checked too, since a failing card wrote a part of it. */
__attribute__((noinline)) static void offload_verified(const struct request *request,
                                                       const struct call *call,
                                                       const struct blas_sink *cpu,
                                                       struct outcome *outcome)
{
    struct result result;

    outcome->status = verify_begin(&result, &request->args, &call->blas);
    if (outcome->status != STATUS_OK)
        return;
    offload(request, call, cpu, outcome);
    if (!verify_end(&result, &call->blas, outcome->done, cpu)) {
        outcome->status = STATUS_MISMATCH;
        outcome->done = false;
    }
}

/* A call that the GPU would only hand back must neither start CUDA nor count towards that. */
static void glance(const struct request *request, const struct call *call, struct outcome *outcome)
{
    enum status status = STATUS_OK;

    _mm_setcsr(_MM_MASK_MASK);
    if (call->solver.op != SOLVER_NONE && solver_state() == SOLVER_MISSING)
        status = STATUS_NO_GPU;
    else if (request->family->glance)
        status = request->family->glance(&request->args);
    if (status != STATUS_OK) {
        outcome->status = status;
        outcome->starts_cuda = false;
    }
}

/* Signs and order must not change when the GPU takes over, or gives a call back. */
static void normalize(const struct request *request, const struct outcome *outcome)
{
    unsigned float_control = _mm_getcsr();
    int error = errno;

    _mm_setcsr(_MM_MASK_MASK);
    if (arg_int(&request->args, ARG_INFO) == 0 && presence_of_gpu(outcome->status != STATUS_SLOWER))
        request->family->normalize(&request->args);
    errno = error;
    _mm_setcsr(float_control);
}

static void route(struct request *request, struct outcome *outcome)
{
    const struct blas_sink cpu = {request->run_on_cpu, request};
    struct call call;

    call.cost = (struct cost){0};
    call.solver.op = SOLVER_NONE;
    outcome->status = request->refusal ?: request->family->decode(&request->args, &call);
    outcome->flops = call.cost.flops;
    if (settings_get()->device_pointers && !request->family->run &&
        (outcome->status == STATUS_OK || outcome->status == STATUS_EMPTY) &&
        !matrix_is_empty(call.blas.c) && resident_has_operand(&call.blas)) {
        resident_run(&call.blas, &cpu, outcome);
        return;
    }
    if (outcome->status != STATUS_OK)
        return;
    policy_decide(request, &call, session_outlook(request->args.type), outcome);
    outcome->either_side = outcome->status != STATUS_SMALL && outcome->status != STATUS_ROUTE &&
                           outcome->status != STATUS_MIN_SIZE;
    if (outcome->status == STATUS_OK || outcome->status == STATUS_STARTUP)
        glance(request, &call, outcome);
    if (outcome->status != STATUS_OK)
        return;
    if (settings_get()->verify && !request->family->run)
        offload_verified(request, &call, &cpu, outcome);
    else
        offload(request, &call, &cpu, outcome);
}

void dispatch_call(struct request *request)
{
    /* Only ever grows, since a forwarded call may never return. */
    static _Thread_local uint64_t calls __attribute__((tls_model("initial-exec")));

    if (session_is_inside()) {
        request->forward(request);
        return;
    }

    struct outcome outcome = {0};
    bool observed = report_is_wanted() || log_tracing();
    struct tally before = observed ? report_tally() : (struct tally){0};
    double began_s = observed ? clock_seconds() : 0;
    unsigned float_control = _mm_getcsr();
    int error = errno;

    route(request, &outcome);
    if (outcome.starts_cuda)
        session_warm_behind();
    errno = error;
    _mm_setcsr(float_control);

    uint64_t number = ++calls;
    if (!outcome.done)
        request->forward(request);
    if (!outcome.done && outcome.either_side && request->family->normalize)
        normalize(request, &outcome);

    /* Netlib's CBLAS passes a call on to the Fortran routine, where it has been counted. */
    bool counts = !request->args.cblas || calls == number;
    if (counts && outcome.status == STATUS_STARTUP)
        policy_note_missed(&outcome);
    if (!observed)
        return;
    outcome.seconds = clock_seconds() - began_s;
    if (counts && report_is_wanted())
        report_call(request, &outcome, before);
    if (log_tracing())
        trace_call(request, &outcome);
}
