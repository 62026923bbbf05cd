#include "routines/lapack/dense.h"
#include "routines/method.h"

static double estimate(const struct call *call, const struct gpu_rates *gpu)
{
    return model_gpu_s(gpu, &call->cost, false);
}

struct errand {
    const struct call *call;
    struct outcome *outcome;
};

static void run_job(struct job *job, const void *context)
{
    const struct errand *errand = context;
    const struct call *call = errand->call;

    /* Asking the driver what is free takes longer than a call on a kept matrix may. */
    if (call->cost.bytes_kept == 0)
        dense_require(job, call->device_bytes, &call->solver);
    for (int i = 0; i < OPERAND_COUNT && !call->routine->announces_outputs; i++) {
        job_keep(job, call_overwritten(call, i));
        if (matrix_is_empty(call->operands[i].read))
            job_expect(job, matrix_storage(call->operands[i].written));
    }
    if (job_ok(job))
        call->routine->run(job, call);
    errand->outcome->scheme = job->scheme;
    errand->outcome->bytes_up = call->cost.bytes_up - job->spared_bytes;
    errand->outcome->bytes_spared = max_real(job->spared_bytes, 0);
}

/* On the fastest card that has room. One that could never hold the problem is not opened for it. */
static void run(struct exec *exec, const struct call *call)
{
    struct outcome *outcome = exec->outcome;
    struct card *ranked[GPUS_MAX];
    int count = cards_rank(exec->session.cards, call->in->type, ranked);

    outcome->status = STATUS_NO_MEMORY;
    for (int i = 0;
         i < count && (outcome->status == STATUS_NO_MEMORY || outcome->status == STATUS_BUSY);
         i++) {
        struct lease *lease = session_lease(&exec->session, ranked[i]);

        if (call->device_bytes <= (double)lease->cap_bytes)
            outcome->status = job_run(lease, run_job, &(struct errand){call, outcome});
    }
    if (solver_state() != SOLVER_UNTRIED)
        start_note_solver();
    outcome->done = outcome->status == STATUS_OK;
    outcome->cards = 1;
    outcome->bytes_down = call->cost.bytes_down;

    /* Only now is it known that the call does not fit. One that counted on a kept matrix is decided
     * anew first. */
    if (outcome->status == STATUS_NO_MEMORY && call->routine->blocked && call->cost.bytes_kept == 0)
        blocked_method.run(exec, call);
}

const struct method job_method = {estimate, .run = run};
