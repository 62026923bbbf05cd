#include "dispatch/dispatch.h"

#include <errno.h>
#include <fenv.h>
#include <xmmintrin.h>

#include "base/clock.h"
#include "base/filling.h"
#include "dispatch/contention.h"
#include "dispatch/forecast.h"
#include "dispatch/keeping.h"
#include "dispatch/policy.h"
#include "dispatch/spare.h"
#include "dispatch/startup.h"
#include "observe/activity.h"
#include "observe/report.h"
#include "observe/trace.h"
#include "routines/verify/verify.h"

/* A call on its way through this file. */
struct passage {
    struct request *request;
    struct blas_sink cpu;
    struct call call;
    struct outcome outcome;
    struct contention contention;
    double byte_gain_s; /* of keeping */
    bool knew_card;     /* the decision did not rest on a guess */
};

static void run_claimed(struct passage *passage)
{
    struct exec exec = {.cpu = &passage->cpu, .outcome = &passage->outcome};

    passage->outcome.grounds = "device_pointers";
    passage->outcome.status = session_enter(&exec.session, SESSION_FOR_DEVICE_MEMORY);
    if (passage->outcome.status == STATUS_OK) {
        passage->outcome.method->run(&exec, &passage->call);
        exec_leave(&exec);
    }
}

static void run(struct passage *passage)
{
    const struct call *call = &passage->call;
    struct outcome *outcome = &passage->outcome;
    struct exec exec = {.cpu = &passage->cpu, .outcome = outcome};

    spare_end();
    if (contention_enter(&passage->contention, call, &exec.session, outcome)) {
        if (outcome->status == STATUS_OK && !passage->knew_card)
            policy_decide(call, passage->request->cpu, start_readiness(call->in->type), outcome);
        if (outcome->status == STATUS_OK)
            outcome->method->run(&exec, call);
        exec_leave(&exec);
    }

    /* Beside calls this fast, the page faults of a loop's temporaries take much of its time. */
    if (outcome->done)
        filling_reuse_freed_blocks();
}

/* A call that the CPU had to finish is checked too, since a failing card wrote a part of it. Not
 * inlined, so that other calls do not need this much stack. */
__attribute__((noinline)) static void run_verified(struct passage *passage)
{
    struct outcome *outcome = &passage->outcome;
    struct result result;

    outcome->status = verify_begin(&result, &passage->call, &passage->cpu);
    if (outcome->status != STATUS_OK)
        return;
    run(passage);

    /* The identities need not hold for input that made a method leave the rest to the CPU. */
    bool is_regular = outcome->status != STATUS_INFO && outcome->status != STATUS_RANGE;
    if (!verify_end(&result, outcome->done && is_regular)) {
        outcome->status = STATUS_MISMATCH;
        outcome->done = false;
    }
}

static const struct method *claimant(const struct call *call)
{
    for (int i = 0; i < ROUTINE_METHODS; i++) {
        const struct method *method = call->routine->methods[i];

        if (method && method->claims && method->claims(call))
            return method;
    }
    return NULL;
}

/* A call that the GPU would only hand back must neither start CUDA nor count towards that. */
static enum status glance(const struct call *call, bool must_gain)
{
    if (call->solver.op != SOLVER_NONE && solver_state() == SOLVER_MISSING)
        return STATUS_NO_GPU;

    enum status status = call->routine->glance ? call->routine->glance(call) : STATUS_OK;
    return status == STATUS_SLOWER && !must_gain ? STATUS_OK : status;
}

/* Returns whether CUDA's start is to begin. */
static bool judge_circumstances(struct passage *passage, struct readiness readiness)
{
    contention_judge(&passage->contention, &passage->call, passage->request->cpu, readiness,
                     &passage->outcome);
    return passage->outcome.status == STATUS_OK &&
           startup_judge(&passage->call, readiness, &passage->contention, &passage->outcome);
}

static void decide(struct passage *passage)
{
    struct call *call = &passage->call;
    const struct cpu_library *library = passage->request->cpu;
    struct outcome *outcome = &passage->outcome;
    struct readiness readiness = start_readiness(call->in->type);

    passage->knew_card = readiness.rates != NULL;
    call->cost.bytes_kept = outcome->bytes_spared = 0;
    policy_decide(call, library, readiness, outcome);
    passage->byte_gain_s = keeping_judge(call, library, readiness, outcome);
    outcome->either_side = outcome->status != STATUS_SMALL && outcome->status != STATUS_ROUTE &&
                           outcome->status != STATUS_MIN_SIZE;
    if (outcome->status == STATUS_SLOWER)
        startup_note_slower(outcome);
    outcome->status = outcome->status ?: glance(call, outcome->must_gain);
    if (outcome->status != STATUS_OK)
        return;

    struct outcome alone = *outcome;
    bool begins = judge_circumstances(passage, readiness);
    if (begins && outcome->must_gain && contention_ask(&passage->contention)) {
        *outcome = alone;
        begins = judge_circumstances(passage, readiness);
    }
    if (begins)
        startup_begin(call, &passage->contention, outcome);
}

static void route(struct passage *passage)
{
    struct call *call = &passage->call;
    struct outcome *outcome = &passage->outcome;

    outcome->status = routine_decode(passage->request->routine, &passage->request->args, call);
    outcome->flops = call->cost.flops;
    if (outcome->status == STATUS_OK || outcome->status == STATUS_EMPTY)
        outcome->method = claimant(call);
    if (outcome->method) {
        run_claimed(passage);
        return;
    }
    if (outcome->status != STATUS_OK)
        return;

    /* A kept matrix that turns out to have changed may still be worth sending. */
    for (int tries = 0; tries < 2; tries++) {
        decide(passage);
        if (outcome->status != STATUS_OK)
            return;
        (settings_get()->verify && call->routine->check ? run_verified : run)(passage);
        if (outcome->done || !keeping_give_up(call, outcome->status))
            return;
    }
}

/* Signs and order must not change when the GPU takes over, or gives a call back. */
static void normalize(struct passage *passage)
{
    if (arg_int(&passage->request->args, ARG_INFO) == 0 &&
        presence_of_gpu(passage->outcome.status != STATUS_SLOWER &&
                        passage->outcome.status != STATUS_NOT_KEPT))
        passage->call.routine->normalize(&passage->call);
}

static void learn(struct passage *passage)
{
    if (passage->outcome.status == STATUS_STARTUP || passage->outcome.status == STATUS_BUSY)
        startup_note(&passage->outcome);
    keeping_note(&passage->call, passage->byte_gain_s, passage->outcome.status);
    contention_learn(&passage->contention, &passage->call, &passage->outcome);
}

static void tell_absence(struct passage *passage)
{
    start_tell_absence(passage->outcome.cpu_estimate_s);
}

static void forecast(struct passage *passage)
{
    forecast_call(&passage->call, passage->request->cpu, passage->outcome.seconds);
}

/* Our own steps meet NaN and overflow, which the caller may have made traps, and they set errno. */
static void unnoticed(void (*step)(struct passage *), struct passage *passage)
{
    unsigned float_control = _mm_getcsr();
    int error = errno;
    fenv_t x87; /* which OpenBLAS's nrm2 uses. Storing its state also masks its traps. */

    __asm__ volatile("fnstenv %0" : "=m"(x87));
    _mm_setcsr(float_control | _MM_MASK_MASK);
    step(passage);
    errno = error;
    _mm_setcsr(float_control);
    __asm__ volatile("fldenv %0" : : "m"(x87));
}

static void forward(struct passage *passage)
{
    struct request *request = passage->request;
    int threads = spare_core(request->cpu, &passage->outcome);

    request->forward(request);
    spare_return_core(request->cpu, threads);
}

void dispatch_call(struct request *request)
{
    /* Only ever grows, since a forwarded call may never return. */
    static _Thread_local uint64_t calls __attribute__((tls_model("initial-exec")));

    if (session_is_inside()) {
        request->forward(request);
        return;
    }

    struct passage passage = {
        request, {request->run_on_cpu, request}, .outcome.status = request->refusal};
    struct outcome *outcome = &passage.outcome;
    bool observed = report_is_wanted() || log_tracing();
    struct tally before = observed ? report_tally() : (struct tally){0};
    double began_s = observed ? clock_seconds() : 0;
    int row = totals_row(request->args.routine, request->args.type);
    struct activity around = ledger ? activity_enter(ACCOUNT_GPU + row) : (struct activity){0};

    if (!request->refusal)
        unnoticed(route, &passage);
    if (outcome->status == STATUS_NO_GPU)
        unnoticed(tell_absence, &passage);
    if (ledger && outcome->status == STATUS_INVALID) /* xerbla may not return */
        activity_leave(around);
    else if (ledger && !outcome->done)
        activity_change(ACCOUNT_CPU + row);

    uint64_t number = ++calls;
    if (!outcome->done)
        forward(&passage);
    if (!outcome->done && outcome->either_side && request->routine->normalize)
        unnoticed(normalize, &passage);

    /* Netlib's CBLAS passes a call on to the Fortran routine, where it has been counted. */
    bool counts = !request->args.cblas || calls == number;
    if (counts && passage.contention.crowd.threads > 0)
        unnoticed(learn, &passage);
    if (!observed)
        return;
    outcome->seconds = clock_seconds() - began_s;
    if (counts && report_is_wanted())
        report_call(&request->args, outcome, before);
    if (log_tracing())
        trace_call(&request->args, !request->refusal, outcome);
    if (!ledger)
        return;
    activity_leave(around);
    if (!outcome->done && outcome->cpu_estimate_s > 0 && !activity_is_covered(around))
        unnoticed(forecast, &passage);
}
