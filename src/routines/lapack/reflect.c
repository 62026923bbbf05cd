/* A block of reflectors is I - V inverse(S) Y', where Y = V diag(conj(tau)), and S is the upper
 * triangle of Y' V with ones on its diagonal. That takes a few large products and no serial step.
 */
#include "routines/lapack/reflect.h"

#include <math.h>

#include "cuda/cuda.h"
#include "routines/lapack/check.h"
#include "routines/lapack/dense.h"

enum { NARROW_WIDTH = 32, PROBES = 2, TALL_ROWS = 2048 };

/* A block's errors grow with S and its inverse. Both stretch a random vector about 1.4 times at
 * most, unless the reflectors are nearly dependent, as those of a constant or a banded matrix can
 * be. */
static const double MOST_STRETCH = 3;

/* One block at a time, in room for the largest. */
struct blocks {
    struct reflectors q;
    int64_t width, count;
    struct matrix conj_tau, identity, probes, stretched, v, y, s, w;
    struct range cols, rows; /* of the present block, in q.v */
};

/* The width is a multiple of `unit`, unless there is only one block. */
static struct blocks prepare(struct job *job, struct reflectors q, int64_t vectors, int64_t unit)
{
    enum type type = q.v.type;
    int64_t k = q.tau.rows, count = div_up(k, REFLECT_WIDTH);
    int64_t width = min_int(round_up(div_up(k, count), unit), k);
    struct blocks b = {q, width, div_up(k, width), .conj_tau = q.tau};

    if (type_is_complex(type))
        b.conj_tau = dense_copy(job, matrix_adjoint(matrix_make(type, q.tau.data, 1, k, 1)));
    b.identity = dense_identity(job, type, width, width);
    b.v = job_matrix(job, type, q.v.rows, width);
    b.y = job_matrix(job, type, q.v.rows, width);
    b.s = job_matrix(job, type, width, width);
    b.w = job_matrix(job, type, width, vectors + PROBES);
    b.probes = dense_upload(job, check_probes(job, type, width, PROBES));
    b.stretched = job_matrix(job, type, width, PROBES);
    return b;
}

/* The part of a block's room that it fills. */
static struct matrix used(struct matrix room, struct range rows, int64_t cols)
{
    return matrix_block(room, dense_first(range_size(rows)), dense_first(cols));
}

/* The reflector of a constant column, such as a model's intercept, has equal elements. Added one by
 * one they all round the same way, and the error grows with the rows, not with their root. Short
 * panels prevent that, and cost little where there are few blocks. */
static void multiply(struct job *job, struct reflectors q, struct matrix left, struct matrix right,
                     struct matrix c)
{
    bool is_tall = q.v.rows > TALL_ROWS && q.v.rows > 4 * q.tau.rows && c.cols <= 2 * REFLECT_WIDTH;
    int64_t panel = is_tall ? round_up((int64_t)(4 * sqrt((double)left.cols)), 256) : left.cols;

    for (int64_t begin = 0; begin < left.cols; begin += panel) {
        struct range inner = range_from(dense_first(left.cols), begin, panel);

        job_blas(job, &(struct blas){BLAS_GEMM, .alpha = SCALAR(1), .beta = SCALAR(begin > 0),
                                     .a = matrix_cols(left, inner), .b = matrix_rows(right, inner),
                                     .c = c});
    }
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
    multiply(job, b->q, matrix_adjoint(y), v, used(b->s, b->cols, width));
}

/* Some of the block's reflectors. They take c to c - out_of w, where w = inverse(s) into c. */
struct part {
    struct matrix into, out_of, s, w;
};

static struct part part_of(const struct blocks *b, struct range cols, bool adjoint, int64_t vectors)
{
    struct range rows = dense_first(range_size(b->rows));
    struct matrix v = matrix_block(b->v, rows, cols), y = matrix_block(b->y, rows, cols);
    struct matrix s = matrix_shaped(matrix_block(b->s, cols, cols), SHAPE_UPPER);

    return (struct part){matrix_adjoint(adjoint ? v : y), adjoint ? y : v,
                         adjoint ? matrix_adjoint(s) : s, used(b->w, cols, vectors)};
}

static void solve(struct job *job, struct matrix s, struct matrix w)
{
    job_blas(job, &(struct blas){BLAS_TRSM, true, SCALAR(1), .a = s, .c = w});
}

static void apply_part(struct job *job, struct reflectors q, struct part p, struct matrix c)
{
    multiply(job, q, p.into, c, p.w);
    solve(job, p.s, p.w);
    dense_subtract_product(job, p.out_of, p.w, c);
}

static bool is_stretched(struct job *job, struct matrix host)
{
    double squares = 0;

    for (int64_t i = 0; job_ok(job) && i < host.rows * PROBES; i++)
        squares += scalar_square(matrix_load(host, i % host.rows, i / host.rows));
    return squares > MOST_STRETCH * MOST_STRETCH * (double)host.rows;
}

/* `c` has the block's rows. Probes go through the solve beside it, and tell whether the block must
 * be applied in parts as narrow as LAPACK's. */
static void apply(struct job *job, const struct blocks *b, bool adjoint, struct matrix c)
{
    struct range all = dense_first(range_size(b->cols));
    struct part p = part_of(b, all, adjoint, c.cols);
    struct matrix probes = used(b->probes, all, PROBES),
                  stretched = used(b->stretched, all, PROBES);
    struct matrix both = used(b->w, all, c.cols + PROBES);
    struct matrix solved = matrix_cols(both, (struct range){c.cols, both.cols});
    int mark = job_mark(job);

    job_blas(job,
             &(struct blas){BLAS_TRMM, true, SCALAR(1), .a = p.s, .b = probes, .c = stretched});
    stretched = dense_fetch_later(job, stretched);
    job_copy(job, probes, solved);
    multiply(job, b->q, p.into, c, p.w);
    solve(job, p.s, both);

    bool in_parts = is_stretched(job, dense_fetch(job, solved)) || is_stretched(job, stretched);
    job_release(job, mark);
    if (!in_parts)
        dense_subtract_product(job, p.out_of, p.w, c);
    for (int64_t count = div_up(all.end, NARROW_WIDTH), step = 0; in_parts && step < count;
         step++) {
        int64_t first = (adjoint ? step : count - 1 - step) * NARROW_WIDTH;

        apply_part(job, b->q, part_of(b, range_from(all, first, NARROW_WIDTH), adjoint, c.cols), c);
    }
}

void reflect(struct job *job, struct reflectors q, bool adjoint, struct matrix c)
{
    if (matrix_is_empty(q.tau))
        return;

    int mark = job_mark(job);
    struct blocks b = prepare(job, q, c.cols, NARROW_WIDTH);
    for (int64_t step = 0; step < b.count; step++) {
        load(job, &b, adjoint ? step : b.count - 1 - step);
        apply(job, &b, adjoint, matrix_rows(c, b.rows));
    }
    job_release(job, mark);
}

void reflect_checked(struct job *job, struct reflectors q, struct matrix c)
{
    struct blocks b = prepare(job, q, c.cols, NARROW_WIDTH);
    struct matrix lengths = job_matrix(job, c.type, q.tau.rows, 1);

    for (int64_t index = b.count - 1; index >= 0; index--) {
        load(job, &b, index);
        apply_part(job, q, part_of(&b, dense_first(range_size(b.cols)), false, c.cols),
                   matrix_rows(c, b.rows));
        dense_copy_vector(job, dense_diagonal(b.s), matrix_rows(lengths, b.cols));
    }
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
    struct blocks b = prepare(job, q, q.v.cols, NARROW_WIDTH);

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

/* T is inverse(S) diag(tau), and that of a narrower block is a square on its diagonal. */
struct matrix reflect_triangles(struct job *job, struct reflectors q, int64_t width)
{
    struct matrix all = dense_zero(job, q.v.type, width, q.tau.rows);
    int mark = job_mark(job);
    struct blocks b = prepare(job, q, 0, width);
    struct matrix room = job_matrix(job, q.v.type, b.width, b.width);

    for (int64_t index = 0; index < b.count; index++) {
        load(job, &b, index);

        struct range own = dense_first(range_size(b.cols));
        struct matrix t = matrix_block(room, own, own);
        job_zero(job, t);
        dense_copy_vector(job, matrix_rows(q.tau, b.cols), dense_diagonal(t));
        solve(job, matrix_shaped(matrix_block(b.s, own, own), SHAPE_UPPER), t);
        for (int64_t first = 0; first < own.end; first += width) {
            struct range part = range_from(own, first, width);

            job_copy(job, matrix_block(t, part, part),
                     matrix_block(matrix_cols(all, b.cols), dense_first(range_size(part)), part));
        }
    }
    job_release(job, mark);
    return all;
}
