#include "routines/blocked/steps.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/names.h"

int64_t steps_split(const struct steps *steps, int64_t cols)
{
    int64_t panels = div_up(cols, steps->width), first = panels / 2;

    if (panels == 1 || steps->status != STATUS_OK)
        return cols;
    return min_int(round_up(cols * first / panels, 128), first * steps->width);
}

/* In the form of a call's line, and before that. */
static void trace(const struct steps *steps, const char *name, struct matrix m, const char *route,
                  double began_s, const struct outcome *step)
{
    int64_t us = (int64_t)(1e6 * (clock_seconds() - began_s));

    log_trace("%c%s_%s m=%" PRId64 " n=%" PRId64 " %s %" PRId64 ".%03d ms cards=%d%s%s",
              type_letter(m.type), routine_name(steps->in->routine), name, m.rows, m.cols, route,
              us / 1000, (int)(us % 1000), step->cards, step->scheme ? " " : "",
              step->scheme ?: "");
}

/* Returns whether the step's result is in place. */
static bool run_on_cards(struct steps *steps, const struct method *method, const char *name,
                         const struct call *call)
{
    struct exec *exec = steps->exec;
    struct outcome *whole = exec->outcome,
                   step = {.must_gain = whole->must_gain,
                           .cpu_estimate_s =
                               whole->cpu_estimate_s * call->cost.flops / whole->flops,
                           .gpu_estimate_s = method->estimate(call, steps->gpu)};
    double began_s = clock_seconds();

    step.status = exec_resume(exec);
    exec->outcome = &step;
    if (step.status == STATUS_OK)
        method->run(exec, call);
    exec->outcome = whole;
    steps_check(steps, step.status);
    if (steps->mode != STEPS_REAL)
        return false;

    /* Signal handlers and other threads get their turn, and the CPU must not keep the cards. */
    exec_leave(exec);
    steps->has_written |= step.done;
    whole->cards = (int)max_int(whole->cards, step.cards);
    whole->scheme = whole->scheme ?: step.scheme;
    if (step.status == STATUS_OK) {
        whole->bytes_up += step.bytes_up;
        whole->bytes_down += step.bytes_down;
        trace(steps, name, call->operands[OPERAND_C].written, "gpu step", began_s, &step);
    }
    return step.done;
}

/* Returns whether the CPU is to do the step. */
static bool take(struct steps *steps, const struct method *method, const char *name,
                 struct call *call)
{
    call->in = steps->in;
    call->cost.type = steps->in->type;
    call_count_bytes(call);
    if (steps->mode != STEPS_REAL)
        steps->seconds += method->estimate(call, steps->gpu);
    else if (steps->status == STATUS_OK && run_on_cards(steps, method, name, call))
        return false;
    return steps_are_real(steps);
}

/* No step may find out too late that the CPU could not take it over. */
static void *find_on_cpu(struct steps *steps, const char *name)
{
    void *routine = steps->in->find_on_cpu(steps->in, steps->in->type, name);

    if (!routine)
        steps_check(steps, STATUS_OPTION);
    return routine;
}

void steps_blas(struct steps *steps, const struct blas *call)
{
    enum phase_kind kind = blas_is_rank_k(call->op) ? PHASE_RANK_K : PHASE_PRODUCT;
    struct call step = {.operands = {{.read = call->a}, {.read = call->b}, operand_inout(call->c)},
                        .blas = *call};

    if (matrix_is_empty(call->c) || matrix_is_empty(call->a))
        return;
    cost_add(&step.cost, call->op == BLAS_TRSM ? PHASE_TRSM : kind,
             blas_flops(call) / type_fma_flops(call->c.type), call->c.rows, call->c.cols,
             call->a.cols);
    if (steps->mode == STEPS_TRIED)
        find_on_cpu(steps, blas_name(call->op));
    if (take(steps, &plan_method, blas_name(call->op), &step))
        steps->exec->cpu->put(steps->exec->cpu->context, call);
}

static void do_nothing(struct job *job, const struct call *call)
{
    (void)job;
    (void)call;
}

void *steps_job(struct steps *steps, const char *name, struct call *call)
{
    static const struct routine trial = {.run = do_nothing};

    if (take(steps, &job_method, name, call))
        return find_on_cpu(steps, name);
    if (steps->mode == STEPS_TRIED && steps->status == STATUS_OK && find_on_cpu(steps, name)) {
        struct call empty = *call;

        empty.routine = &trial;
        run_on_cards(steps, &job_method, name, &empty);
    }
    return NULL;
}

struct shared_work {
    struct batch batch;
    struct column_work work;
    struct matrix m;
    int64_t part_cols;
};

static void run_part(const struct batch *batch, int part)
{
    const struct shared_work *shared = (const struct shared_work *)batch;
    struct range all = {0, shared->m.cols};

    shared->work.run(shared->work.context, shared->m,
                     range_from(all, part * shared->part_cols, shared->part_cols));
}

void steps_on_host(struct steps *steps, struct matrix m, struct column_work work)
{
    /* A link that is fed from pageable memory takes about half of that memory's bandwidth. */
    steps->seconds += work.bytes / (2 * steps->gpu->link_bytes_s);
    if (!steps_are_real(steps) || matrix_is_empty(m))
        return;

    double began_s = clock_seconds();
    int64_t parts = clamp_int((int64_t)work.bytes / MIB, 1, 256);
    struct shared_work shared = {{.run = run_part}, work, m, div_up(m.cols, parts)};

    /* Outside a session, a signal handler could jump out and leave the threads at work. */
    if (exec_resume(steps->exec) == STATUS_OK) {
        workers_post(&shared.batch, (int)div_up(m.cols, shared.part_cols), URGENCY_NOW);
        batch_wait(&shared.batch);
        exec_leave(steps->exec);
    } else {
        work.run(work.context, m, (struct range){0, m.cols});
    }
    steps->has_written |= work.writes;
    trace(steps, work.name, m, "cpu step", began_s, &(struct outcome){0});
}
