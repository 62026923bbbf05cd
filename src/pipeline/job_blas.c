/* A job's Level 3 calls. Where FP64 is emulated, they are cut so that most of their work is in
 * gemms. A job's route rests on the native rate, so it goes on whatever cuBLAS makes of the data.
 */
#include "base/blocks.h"
#include "pipeline/job.h"
#include "pipeline/job_private.h"
#include "schemes/choice.h"

void job_blas_native(struct job *job, const struct blas *call)
{
    if (job_ok(job) && !matrix_is_empty(call->c))
        job_check(job,
                  scheme_native.launch(&(struct product){.kernel = call}, job->private->lease));
    if (job_ok(job))
        job_prepare_outputs(job);
}

struct emulating {
    struct job *job;
    struct scheme_terms terms;
};

/* False if the scheme leaves the step alone, or if there is no room for its workspace. */
static bool emulate(struct job *job, const struct scheme_terms *terms, const struct blas *step)
{
    struct lease *lease = job->private->lease;
    struct blas kernel = step->c.trans ? blas_transpose(step) : *step;
    struct product product = {&scheme_int8, scheme_int8.begin(terms), .kernel = &kernel,
                              .used = job->scheme};

    if (!product.state)
        return false;

    int64_t bytes = scheme_int8.plan(product.state, &kernel, &product.parts);
    enum status status =
        bytes > 0 ? lease_take(lease, bytes, lease->cap_bytes, (void **)&product.workspace)
                  : STATUS_NO_MEMORY;
    bool is_taken = status != STATUS_NO_MEMORY;

    if (is_taken) {
        job_prepare_outputs(job);
        job_check(job, status ?: scheme_run(&product, lease));
        pool_put_back(&lease->memory, product.workspace);
        job->scheme = product.used;
    }
    scheme_int8.end(product.state);
    return is_taken;
}

static void put(void *context, const struct blas *step)
{
    const struct emulating *self = context;

    if (job_ok(self->job) && !emulate(self->job, &self->terms, step))
        job_blas_native(self->job, step);
}

static void put_strips(const struct blas *call, const struct blas_sink *sink)
{
    int64_t size = settings_get()->tile ?: scheme_int8.depth_align;
    struct range rows = {0, call->c.rows}, cols = {0, call->c.cols}, inner = {0, call->a.cols};
    int64_t count = div_up(rows.end, size);
    bool is_triangular = blas_is_triangular(call->op);

    for (int64_t i = 0; i < count; i++) {
        int64_t index = is_triangular && !triangular_goes_down(call) ? count - 1 - i : i;
        struct range strip = range_from(rows, index * size, size);

        if (is_triangular)
            triangular_block(call, strip, cols, sink);
        else
            product_block(call, (struct block){strip, cols, inner}, sink);
    }
}

/* The block formulas know trmm only in place, and skip an empty sum. */
static bool can_emulate(const struct card *card, const struct blas *call)
{
    return !matrix_is_empty(call->c) && !matrix_is_empty(call->a) &&
           !(blas_is_triangular(call->op) && call->b.data) &&
           scheme_choose(card, call) == &scheme_int8;
}

void job_blas(struct job *job, const struct blas *call)
{
    struct lease *lease = job->private->lease;
    double flops = 0;

    if (job_ok(job) && can_emulate(lease->card, call))
        job_check(job, scheme_prepare(&scheme_int8, lease, call, &flops));
    if (flops == 0) {
        job_blas_native(job, call);
        return;
    }

    struct emulating self = {job,
                             {call, min_int(lease->cap_bytes / 2, scheme_int8.max_workspace_bytes),
                              scheme_native.flops(lease->card, call),
                              scheme_speedup(&scheme_int8, lease->card),
                              .takes_all = scheme_is_forced()}};

    if (call->op == BLAS_GEMM)
        put(&self, call);
    else
        put_strips(call, &(struct blas_sink){put, &self});
}
