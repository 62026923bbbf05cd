#include "routines/level3/job.h"

#include "base/blocks.h"
#include "routines/lapack/dense.h"

/* cuBLAS may add a sum's terms one by one, and a CPU library adds them in blocks. */
enum { PANEL = 8192 };

static void put(void *job, const struct blas *step)
{
    job_blas(job, step);
}

/* As gemms, since cuBLAS's rank updates leave most of a card idle on a small c. */
static void sum_panels(struct job *job, const struct blas *call)
{
    struct block block = {{0, call->c.rows}, {0, call->c.cols}, {0, call->a.cols}};

    if (blas_is_hermitian(call->op))
        dense_make_diagonal_real(job, call->c);
    for (int64_t begin = 0; job_ok(job) && begin < call->a.cols; begin += PANEL) {
        block.inner = range_from((struct range){0, call->a.cols}, begin, PANEL);
        product_gemms(call, block, &(struct blas_sink){put, job});
    }
    if (blas_is_hermitian(call->op))
        dense_make_diagonal_real(job, call->c);
}

void level3_run(struct job *job, const struct call *call)
{
    struct blas device = call->blas;
    struct matrix c = matrix_storage(device.c);

    device.a = job_input(job, device.a);
    if (!matrix_is_empty(device.b))
        device.b = job_input(job, device.b);
    device.c = matrix_packed(device.c, job_memory(job, matrix_packed_bytes(c)));
    if (blas_reads_c(&device))
        job_upload(job, c, matrix_storage(device.c));
    if (blas_is_symm(device.op) || blas_is_triangular(device.op))
        job_blas(job, &device);
    else
        sum_panels(job, &device);
    job_commit(job, matrix_storage(device.c), c);
}
