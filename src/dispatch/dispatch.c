#include "dispatch/dispatch.h"

#include <errno.h>
#include <fenv.h>
#include <xmmintrin.h>

#include "base/clock.h"
#include "dispatch/policy.h"
#include "observe/report.h"
#include "observe/trace.h"
#include "routines/verify/verify.h"

static void run(const struct request *request, const struct call *call, const struct blas_sink *cpu,
                struct outcome *outcome)
{
    bool is_claimed = outcome->method->claims != NULL;
    struct exec exec = {.cpu = cpu, .outcome = outcome};

    outcome->status = session_enter(&exec.session,
                                    is_claimed ? SESSION_FOR_DEVICE_MEMORY : SESSION_FOR_COMPUTING);
    if (outcome->status != STATUS_OK)
        return;

    /* The first decision may have rested on a guess about the card. */
    if (!is_claimed)
        policy_decide(call, request->cpu, start_readiness(call->in->type), outcome);
    if (outcome->status == STATUS_OK)
        outcome->method->run(&exec, call);
    exec_leave(&exec);
}

/* A call that the CPU had to finish is checked too, since a failing card wrote a part of it. Not
 * inlined, so that other calls do not need this much stack. */
__attribute__((noinline)) static void run_verified(const struct request *request,
                                                   const struct call *call,
                                                   const struct blas_sink *cpu,
                                                   struct outcome *outcome)
{
    struct result result;

    outcome->status = verify_begin(&result, call, cpu);
    if (outcome->status != STATUS_OK)
        return;
    run(request, call, cpu, outcome);
    if (!verify_end(&result, outcome->done)) {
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
static void glance(const struct call *call, struct outcome *outcome)
{
    enum status status = STATUS_OK;

    if (call->solver.op != SOLVER_NONE && solver_state() == SOLVER_MISSING)
        status = STATUS_NO_GPU;
    else if (call->routine->glance)
        status = call->routine->glance(call);
    if (status != STATUS_OK) {
        outcome->status = status;
        outcome->starts_cuda = false;
    }
}

static void route(struct request *request, struct call *call, struct outcome *outcome)
{
    const struct blas_sink cpu = {request->run_on_cpu, request};

    outcome->status = routine_decode(request->routine, &request->args, call);
    outcome->flops = call->cost.flops;
    if (outcome->status == STATUS_OK || outcome->status == STATUS_EMPTY)
        outcome->method = claimant(call);
    if (outcome->method) {
        outcome->grounds = "device_pointers";
        run(request, call, &cpu, outcome);
        return;
    }
    if (outcome->status != STATUS_OK)
        return;
    policy_decide(call, request->cpu, start_readiness(call->in->type), outcome);
    outcome->either_side = outcome->status != STATUS_SMALL && outcome->status != STATUS_ROUTE &&
                           outcome->status != STATUS_MIN_SIZE;
    if (outcome->status == STATUS_OK || outcome->status == STATUS_STARTUP)
        glance(call, outcome);
    if (outcome->status == STATUS_OK)
        (settings_get()->verify && call->routine->check ? run_verified : run)(request, call, &cpu,
                                                                              outcome);
    if (outcome->starts_cuda)
        warm_behind();
}

/* Signs and order must not change when the GPU takes over, or gives a call back. */
static void normalize(struct request *request, struct call *call, struct outcome *outcome)
{
    if (arg_int(&request->args, ARG_INFO) == 0 && presence_of_gpu(outcome->status != STATUS_SLOWER))
        call->routine->normalize(call);
}

/* Our own steps meet NaN and overflow, which the caller may have made traps, and they set errno. */
static void unnoticed(void (*step)(struct request *, struct call *, struct outcome *),
                      struct request *request, struct call *call, struct outcome *outcome)
{
    unsigned float_control = _mm_getcsr();
    int error = errno;
    fenv_t x87; /* which OpenBLAS's nrm2 uses. Storing its state also masks its traps. */

    __asm__ volatile("fnstenv %0" : "=m"(x87));
    _mm_setcsr(float_control | _MM_MASK_MASK);
    step(request, call, outcome);
    errno = error;
    _mm_setcsr(float_control);
    __asm__ volatile("fldenv %0" : : "m"(x87));
}

void dispatch_call(struct request *request)
{
    /* Only ever grows, since a forwarded call may never return. */
    static _Thread_local uint64_t calls __attribute__((tls_model("initial-exec")));

    if (session_is_inside()) {
        request->forward(request);
        return;
    }

    struct call call;
    struct outcome outcome = {.status = request->refusal};
    bool observed = report_is_wanted() || log_tracing();
    struct tally before = observed ? report_tally() : (struct tally){0};
    double began_s = observed ? clock_seconds() : 0;

    if (!request->refusal)
        unnoticed(route, request, &call, &outcome);

    uint64_t number = ++calls;
    if (!outcome.done)
        request->forward(request);
    if (!outcome.done && outcome.either_side && request->routine->normalize)
        unnoticed(normalize, request, &call, &outcome);

    /* Netlib's CBLAS passes a call on to the Fortran routine, where it has been counted. */
    bool counts = !request->args.cblas || calls == number;
    if (counts && outcome.status == STATUS_STARTUP)
        policy_note_missed(&call, &outcome);
    if (!observed)
        return;
    outcome.seconds = clock_seconds() - began_s;
    if (counts && report_is_wanted())
        report_call(&request->args, &outcome, before);
    if (log_tracing())
        trace_call(&request->args, !request->refusal, &outcome);
}
