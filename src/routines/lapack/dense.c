#include "routines/lapack/dense.h"

#include "cuda/cuda.h"

struct matrix dense_diagonal(struct matrix m)
{
    return matrix_transpose(matrix_make(m.type, m.data, 1, min_int(m.rows, m.cols), m.ld + 1));
}

struct matrix dense_upload(struct job *job, struct matrix host)
{
    struct matrix m = job_matrix(job, host.type, host.rows, host.cols);

    if (!matrix_is_empty(host))
        job_upload(job, host, m);
    return matrix_shaped(m, host.shape);
}

struct matrix dense_host(struct job *job, enum type type, int64_t rows, int64_t cols)
{
    return matrix_make(type, job_host_memory(job, rows * cols * type_bytes(type)), rows, cols,
                       rows);
}

struct matrix dense_fetch_later(struct job *job, struct matrix m)
{
    struct matrix host = dense_host(job, m.type, m.rows, m.cols);

    job_download_later(job, dense_stored(job, m), host);
    return host;
}

struct matrix dense_fetch(struct job *job, struct matrix m)
{
    struct matrix host = dense_fetch_later(job, m);

    job_finish(job);
    return host;
}

void dense_commit(struct job *job, struct matrix m, struct matrix host)
{
    if (!matrix_is_empty(host))
        job_commit(job, matrix_shaped(dense_stored(job, m), SHAPE_FULL), host);
}

void dense_copy_vector(struct job *job, struct matrix from, struct matrix to)
{
    if (job_ok(job))
        job_check(job, cuda_blas_copy_vector(job->blas, from, to, false));
}

void dense_reverse(struct job *job, struct matrix from, struct matrix to)
{
    int64_t count = to.rows * to.cols;

    if (job_ok(job))
        job_check(job,
                  cuda_blas_copy_vector(job->blas, matrix_make(to.type, from.data, count, 1, count),
                                        matrix_make(to.type, to.data, count, 1, count), true));
}

struct matrix dense_sum(struct job *job, struct matrix a, struct matrix b)
{
    struct matrix c = job_matrix(job, a.type, a.rows, a.cols);

    if (job_ok(job))
        job_check(job, cuda_blas_add(job->blas, a, b, c));
    return c;
}

struct matrix dense_copy(struct job *job, struct matrix m)
{
    if (m.cols > 1 || m.conj)
        return matrix_shaped(dense_sum(job, m, (struct matrix){0}), m.shape);

    struct matrix vector = job_matrix(job, m.type, m.rows, 1);
    dense_copy_vector(job, m, vector);
    return matrix_shaped(vector, m.shape);
}

struct matrix dense_stored(struct job *job, struct matrix m)
{
    return m.trans ? dense_copy(job, m) : m;
}

struct matrix dense_zero(struct job *job, enum type type, int64_t rows, int64_t cols)
{
    struct matrix m = job_matrix(job, type, rows, cols);

    job_zero(job, m);
    return m;
}

static struct matrix constant(struct job *job, enum type type, int64_t rows, struct scalar value)
{
    struct matrix host = dense_host(job, type, rows, 1);

    for (int64_t i = 0; job_ok(job) && i < rows; i++)
        matrix_store(host, i, 0, value);
    return dense_upload(job, host);
}

struct matrix dense_identity(struct job *job, enum type type, int64_t rows, int64_t cols)
{
    struct matrix m = dense_zero(job, type, rows, cols);

    dense_copy_vector(job, constant(job, type, min_int(rows, cols), SCALAR(1)), dense_diagonal(m));
    return m;
}

void dense_shift(struct job *job, struct scalar shift, struct matrix m)
{
    if (scalar_is_zero(shift))
        return;

    struct matrix diagonal = matrix_storage(dense_diagonal(m));
    struct matrix row =
        matrix_make(m.type, constant(job, m.type, diagonal.cols, shift).data, 1, diagonal.cols, 1);
    if (job_ok(job))
        job_check(job, cuda_blas_add(job->blas, diagonal, row, diagonal));
}

void dense_make_diagonal_real(struct job *job, struct matrix m)
{
    if (type_is_complex(m.type) && job_ok(job))
        job_zero(job, matrix_imaginary_diagonal(m));
}

struct matrix dense_hermitian(struct job *job, struct matrix t)
{
    struct matrix whole = dense_sum(job, t, matrix_adjoint(t));

    dense_copy_vector(job, dense_diagonal(t), dense_diagonal(whole));
    return whole;
}

struct matrix dense_hermitian_part(struct job *job, struct matrix m)
{
    struct matrix whole = dense_sum(job, m, matrix_adjoint(m));

    if (job_ok(job))
        job_check(job, cuda_blas_scale(job->blas, SCALAR(0.5), whole));
    return whole;
}

void dense_scale_rows(struct job *job, struct matrix factors, struct matrix m)
{
    struct matrix host = dense_host(job, m.type, m.rows, 1);

    for (int64_t i = 0; job_ok(job) && i < m.rows; i++)
        matrix_store(host, i, 0, matrix_load(factors, i, 0));

    struct matrix device = dense_upload(job, host);
    if (job_ok(job))
        job_check(job, cuda_blas_scale_rows(job->blas, device, m, m));
}

struct matrix dense_product(struct job *job, struct matrix a, struct matrix b)
{
    struct matrix c = job_matrix(job, a.type, a.rows, b.cols);

    job_blas(job, &(struct blas){.op = BLAS_GEMM, .alpha = SCALAR(1), .a = a, .b = b, .c = c});
    return c;
}

void dense_subtract_product(struct job *job, struct matrix a, struct matrix b, struct matrix c)
{
    job_blas(job,
             &(struct blas){
                 .op = BLAS_GEMM, .alpha = SCALAR(-1), .beta = SCALAR(1), .a = a, .b = b, .c = c});
}

struct matrix dense_gram(struct job *job, struct matrix x, enum shape shape, int64_t strip)
{
    int64_t n = x.rows;
    struct matrix c = matrix_shaped(dense_zero(job, x.type, n, n), shape);

    for (int64_t i = 0; i < n; i += strip) {
        struct range rows = range_from(dense_first(n), i, strip);
        struct range used = dense_first(rows.end);

        job_blas(job,
                 &(struct blas){type_is_complex(x.type) ? BLAS_HERK : BLAS_SYRK, .alpha = SCALAR(1),
                                .beta = SCALAR(1), .a = matrix_adjoint(matrix_block(x, rows, used)),
                                .c = matrix_block(c, used, used)});
    }
    return c;
}

void dense_multiply(struct job *job, struct matrix t, struct matrix c)
{
    job_blas(job, &(struct blas){.op = BLAS_TRMM, .alpha = SCALAR(1), .a = t, .c = c});
}

void dense_solve(struct job *job, struct matrix t, struct matrix c)
{
    job_blas(job, &(struct blas){.op = BLAS_TRSM, .alpha = SCALAR(1), .a = t, .c = c});
}

static struct solver_work measure(struct job *job, const struct solver_call *call)
{
    struct solver_work work = {0};

    if (call->op != SOLVER_NONE && job_ok(job) &&
        job_check(job, solver_open(job->stream, job->solver)))
        job_check(job, solver_measure(*job->solver, call, &work));
    return work;
}

void dense_require(struct job *job, double bytes, const struct solver_call *call)
{
    job_require(job, bytes);
    job_require(job, bytes + (double)measure(job, call).device_bytes);
}

const int *dense_start_solver(struct job *job, const struct solver_call *call)
{
    struct solver_work work = measure(job, call);

    /* An int moves as a float does. Not every function sets info when it succeeds. */
    struct matrix info = dense_zero(job, TYPE_S, 1, 1);
    work.info = (int *)info.data;
    work.device = job_memory(job, max_int((int64_t)work.device_bytes, 1));
    work.host = job_host_memory(job, max_int((int64_t)work.host_bytes, 1));
    if (job_ok(job))
        job_check(job, solver_run(*job->solver, call, work));
    return (const int *)dense_fetch_later(job, info).data;
}

int dense_try_solver(struct job *job, const struct solver_call *call)
{
    int mark = job_mark(job);
    const int *info = dense_start_solver(job, call);

    job_finish(job);

    int found = job_ok(job) ? *info : 0;
    job_release(job, mark);
    return found;
}

void dense_solver(struct job *job, const struct solver_call *call)
{
    if (dense_try_solver(job, call) != 0)
        job_check(job, STATUS_INFO);
}

void dense_exercise_solver(struct job *job, const void *unused)
{
    enum { N = 128 };

    (void)unused;
    dense_solver(job, &(struct solver_call){SOLVER_GETRF, .a = dense_identity(job, TYPE_D, N, N),
                                            .pivots = job_memory(job, N * sizeof(int64_t))});
}
