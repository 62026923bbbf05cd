/* A block of reflectors is I - V inverse(S) Y', where Y = V diag(conj(tau)), and S is the upper
 * triangle of Y' V with ones on its diagonal. That takes a few large products and no serial step.
 */
#include "routines/lapack/reflect.h"

#include <math.h>
#include <stdlib.h>

#include "cuda/blas_extra.h"
#include "routines/lapack/check.h"
#include "routines/lapack/dense.h"

#define BLOCK_WIDTH atoi(getenv("NB") ?: "512")

/* One block at a time, in room for the largest. */
struct blocks {
    struct reflectors q;
    int64_t width, count;
    struct matrix conj_tau, identity, v, y, s, w;
    struct range cols, rows; /* of the present block, in q.v */
};

static struct blocks prepare(struct job *job, struct reflectors q, int64_t vectors)
{
    enum type type = q.v.type;
    int64_t k = q.tau.rows, count = div_up(k, BLOCK_WIDTH);
    int64_t width = min_int(round_up(div_up(k, count), 32), k);
    struct blocks b = {q, width, div_up(k, width), .conj_tau = q.tau};

    if (type_is_complex(type))
        b.conj_tau = dense_copy(job, matrix_adjoint(matrix_make(type, q.tau.data, 1, k, 1)));
    b.identity = dense_identity(job, type, width, width);
    b.v = job_matrix(job, type, q.v.rows, width);
    b.y = job_matrix(job, type, q.v.rows, width);
    b.s = job_matrix(job, type, width, width);
    b.w = job_matrix(job, type, width, vectors);
    return b;
}

/* The part of a block's room that it fills. */
static struct matrix used(struct matrix room, struct range rows, int64_t cols)
{
    return matrix_block(room, dense_first(range_size(rows)), dense_first(cols));
}

static void multiply(struct job *job, struct matrix a, struct matrix b, struct matrix c)
{
    job_blas(job, &(struct blas){BLAS_GEMM, .alpha = SCALAR(1), .a = a, .b = b, .c = c});
}

/* Sets V, Y and S. The diagonal of S is left as tau |v|^2. */
static void load(struct job *job, struct blocks *b, int64_t index)
{
    b->cols = range_from(dense_first(b->q.tau.rows), index * b->width, b->width);
    b->rows = (struct range){b->cols.begin, b->q.v.rows};

    int64_t width = range_size(b->cols);
    struct matrix v = used(b->v, b->rows, width), y = used(b->y, b->rows, width);
    struct matrix triangle = matrix_shaped(matrix_block(b->q.v, b->cols, b->cols), SHAPE_LOWER);

    job_blas(job,
             &(struct blas){BLAS_TRMM, true, SCALAR(1), .a = triangle,
                            .b = used(b->identity, b->cols, width), .c = used(v, b->cols, width)});
    job_copy(job, matrix_block(b->q.v, (struct range){b->cols.end, b->rows.end}, b->cols),
             matrix_rows(v, (struct range){width, v.rows}));
    if (job_ok(job))
        job_check(job, cuda_blas_scale_rows(job->blas, matrix_rows(b->conj_tau, b->cols),
                                            matrix_transpose(v), matrix_transpose(y)));
    multiply(job, matrix_adjoint(y), v, used(b->s, b->cols, width));
}

/* `c` has the block's rows. */
static void apply(struct job *job, const struct blocks *b, bool adjoint, struct matrix c)
{
    int64_t width = range_size(b->cols);
    struct matrix v = used(b->v, b->rows, width), y = used(b->y, b->rows, width);
    struct matrix s = matrix_shaped(used(b->s, b->cols, width), SHAPE_UPPER);
    struct matrix w = used(b->w, b->cols, c.cols);

    multiply(job, matrix_adjoint(adjoint ? v : y), c, w);
    job_blas(job, &(struct blas){BLAS_TRSM, true, SCALAR(1), .a = adjoint ? matrix_adjoint(s) : s,
                                 .c = w});
    dense_subtract_product(job, adjoint ? y : v, w, c);
}

/* `lengths`, unless it is empty, gets tau |v|^2 of each reflector. */
static void reflect_blocks(struct job *job, struct reflectors q, bool adjoint, struct matrix c,
                           struct matrix lengths)
{
    int mark = job_mark(job);
    struct blocks b = prepare(job, q, c.cols);

    for (int64_t step = 0; step < b.count; step++) {
        load(job, &b, adjoint ? step : b.count - 1 - step);
        apply(job, &b, adjoint, matrix_rows(c, b.rows));
        if (!matrix_is_empty(lengths))
            dense_copy_vector(job, dense_diagonal(b.s), matrix_rows(lengths, b.cols));
    }
    job_release(job, mark);
}

void reflect(struct job *job, struct reflectors q, bool adjoint, struct matrix c)
{
    if (!matrix_is_empty(q.tau))
        reflect_blocks(job, q, adjoint, c, (struct matrix){0});
}

void reflect_checked(struct job *job, struct reflectors q, struct matrix c)
{
    struct matrix lengths = job_matrix(job, c.type, q.tau.rows, 1);

    reflect_blocks(job, q, false, c, lengths);
    lengths = dense_fetch(job, lengths);

    /* A reflector's eigenvalues are 1 and 1 - tau |v|^2. */
    for (int64_t j = 0; job_ok(job) && j < lengths.rows; j++) {
        struct scalar length = matrix_load(lengths, j, 0);
        double error = fabs(sqrt(scalar_square((struct scalar){1 - length.re, length.im})) - 1);

        if (!(error <= check_tolerance(q.v)))
            job_check(job, isfinite(error) ? STATUS_INACCURATE : STATUS_RANGE);
    }
}

void reflect_form(struct job *job, struct reflectors q)
{
    struct blocks b = prepare(job, q, q.v.cols);

    dense_shift(job, SCALAR(1), q.v);
    for (int64_t index = b.count - 1; index >= 0; index--) {
        load(job, &b, index);

        /* The columns before the block's are still those of the identity, which it leaves alone. */
        struct matrix top = matrix_block(q.v, b.cols, b.cols);
        job_zero(job, matrix_block(q.v, b.rows, b.cols));
        job_copy(job, used(b.identity, b.cols, top.cols), top);
        apply(job, &b, false, matrix_block(q.v, b.rows, (struct range){b.cols.begin, q.v.cols}));
    }
}
