#include "dispatch/dispatch.h"

#include <errno.h>
#include <xmmintrin.h>

#include "base/clock.h"
#include "dispatch/policy.h"
#include "dispatch/report.h"
#include "dispatch/resident.h"
#include "dispatch/team.h"
#include "dispatch/trace.h"
#include "dispatch/verify.h"
#include "pipeline/job.h"

static void run_family(struct job *job, const void *context)
{
    const struct request *request = context;

    if (settings_get()->verify)
        verify_run(job, request->family, &request->args);
    else
        request->family->run(job, &request->args);
}

static void run_lapack(const struct request *request, const struct call *call,
                       const struct fleet *fleet, struct outcome *outcome)
{
    struct member *ranked[GPUS_MAX];

    fleet_rank(fleet, request->args.type, ranked);
    outcome->status = session_run_job(ranked[0], run_family, request);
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

static void route(struct request *request, struct outcome *outcome)
{
    const struct blas_sink cpu = {request->run_on_cpu, request};
    struct call call;

    call.cost = (struct cost){0};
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

    /* Netlib's CBLAS passes a call on to the Fortran routine, where it has been counted. */
    bool counts = !request->args.cblas || calls == number;
    if (counts && outcome.status == STATUS_STARTUP)
        policy_note_missed(request, &outcome);
    if (!observed)
        return;
    outcome.seconds = clock_seconds() - began_s;
    if (counts && report_is_wanted())
        report_call(request, &outcome, before);
    if (log_tracing())
        trace_call(request, &outcome);
}
