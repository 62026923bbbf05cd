/* Runs a routine's blocked driver, with the widest panels for which there is room. */
#include "pipeline/job.h"
#include "routines/blocked/steps.h"
#include "routines/lapack/contract.h"

/* From the first width, an update's products take as long as their copies, and have sums that are
 * long enough for every scheme. Below the order, the launches and waits of the steps are all. */
enum { WIDEST = 8192, NARROWEST = 32, LEAST_ORDER = 256 };

/* On an H100, many steps take about twice their estimate. */
static const double MARGIN = 3;

static int64_t order_of(const struct call *call)
{
    struct matrix a = call->operands[OPERAND_A].read;

    return min_int(a.rows, a.cols);
}

static struct steps rehearse(const struct call *call, const struct gpu_rates *gpu,
                             struct exec *exec, int64_t width)
{
    struct steps steps = {STEPS_TRIED, width, call->in, gpu, .exec = exec};

    call->routine->blocked(&steps, call);
    return steps;
}

/* A job that fits is at least as fast, so only `panel` prefers the steps. They come before the job
 * in a routine's list, and win the tie. The job itself turns to them if it finds no room. */
static double estimate(const struct call *call, const struct gpu_rates *gpu)
{
    int64_t forced = settings_get()->panel;

    return forced && order_of(call) > forced ? job_method.estimate(call, gpu) : __builtin_inf();
}

static struct steps choose_width(struct exec *exec, const struct call *call,
                                 const struct gpu_rates *gpu)
{
    const struct outcome *outcome = exec->outcome;
    int64_t forced = settings_get()->panel;
    struct steps steps = {.status = STATUS_NO_MEMORY};

    if (forced)
        return rehearse(call, gpu, exec, forced);
    for (int64_t width = WIDEST;
         width >= NARROWEST && order_of(call) >= LEAST_ORDER && steps.status == STATUS_NO_MEMORY;
         width /= 2)
        steps = rehearse(call, gpu, exec, width);

    /* The call may have been judged by its job, which then found no room. */
    if (outcome->must_gain && MARGIN * steps.seconds > outcome->cpu_estimate_s)
        steps_check(&steps, STATUS_NO_MEMORY);
    return steps;
}

static void run(struct exec *exec, const struct call *call)
{
    struct outcome *outcome = exec->outcome;
    struct card *ranked[GPUS_MAX];

    if (cards_rank(exec->session.cards, call->in->type, ranked) == 0) {
        outcome->status = STATUS_NO_MEMORY; /* as for a job, when all cards rest */
        return;
    }

    struct steps steps = choose_width(exec, call, &ranked[0]->rates);
    steps.mode = STEPS_REAL;
    outcome->bytes_up = outcome->bytes_down = outcome->bytes_spared = 0;

    int64_t info = steps.status == STATUS_OK ? call->routine->blocked(&steps, call) : 0;
    outcome->status = steps.status;
    outcome->done = steps.has_written;
    if (outcome->done) {
        contract_succeed(&(struct job){.status = STATUS_OK}, call->in, (struct workspace){0});
        arg_set_int_at(call->in, ARG_INFO, 0, info);
    }
}

const struct method blocked_method = {estimate, .run = run};
