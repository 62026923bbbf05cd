#include "routines/lapack/ldl.h"

#include "routines/lapack/dense.h"

/* A longer panel makes each round slower, and a shorter one passes over the matrix more often. The
 * update goes by strips, which leave out most of the upper triangle. */
enum { PANEL_ROUNDS = 48, STRIP_COLS = 1024 };

struct ldl ldl_begin(struct job *job, struct matrix a, bool hermitian, bool reversed)
{
    int64_t n = a.rows;
    struct ldl ldl = {.on = {matrix_shaped(a, SHAPE_FULL), dense_zero(job, a.type, n, 1),
                             .hermitian = hermitian, .last_wins = reversed}};

    ldl.on.pivots = dense_zero(job, TYPE_D, n, PIVOT_WORDS);
    ldl.on.rounds = dense_zero(job, TYPE_D, ROUND_WORDS, n + 1);
    ldl.on.columns = job_matrix(job, a.type, n, 2);
    ldl.on.products = job_matrix(job, a.type, n, min_int(2 * PANEL_ROUNDS, n));
    ldl.pivots = dense_host(job, TYPE_D, n, PIVOT_WORDS);
    ldl.order = order_make(job, n, reversed);
    return ldl;
}

void ldl_pivot_on_diagonal(struct job *job, struct ldl *ldl, struct matrix diagonal, double floor)
{
    struct matrix both = dense_host(job, TYPE_D, diagonal.rows, 2);
    int64_t first[ROUND_WORDS] = {0};

    for (int64_t i = 0; job_ok(job) && i < diagonal.rows; i++) {
        double value = matrix_load(diagonal, i, 0).re;

        matrix_store(both, i, 0, SCALAR(value));
        matrix_store(both, i, 1, SCALAR(value));
        first[ROUND_CANDIDATE] =
            max_int(first[ROUND_CANDIDATE], (int64_t)key_make(max_real(value, 0), i, false));
    }
    ldl->on.diagonal = dense_upload(job, both);
    ldl->on.floor = floor;
    job_upload(job, matrix_make(TYPE_D, first, ROUND_WORDS, 1, ROUND_WORDS),
               matrix_cols(ldl->on.rounds, dense_first(1)));
}

static void queue_round(struct job *job, struct ldl_task *on)
{
    struct task task = {TASK_LDL_NEXT_COLUMN, on->a.rows, 1,
                        matrix_word(on->rounds, ROUND_CANDIDATE, on->round), .ldl = *on};

    if (matrix_is_empty(on->diagonal))
        job_task(job, &task);
    task.op = TASK_LDL_CANDIDATE;
    task.key = matrix_word(on->rounds, ROUND_RIVAL, on->round++);
    job_task(job, &task);
    task.op = TASK_LDL_ELIMINATE;
    task.key = matrix_word(on->rounds, ROUND_CANDIDATE, on->round);
    job_task(job, &task);
}

void ldl_advance(struct job *job, struct ldl *ldl, int64_t end)
{
    for (; job_ok(job) && ldl->done < end; ldl->done++)
        order_swap(ldl->order, ldl->done, *matrix_word(ldl->pivots, ldl->done, PIVOT_SWAP));
}

bool ldl_factor_panel(struct job *job, struct ldl *ldl)
{
    struct ldl_task *on = &ldl->on;
    int64_t n = on->a.rows, rounds = min_int(PANEL_ROUNDS, n - ldl->done), end = 0;

    on->panel = ldl->done;
    for (int64_t i = 0; job_ok(job) && i < rounds; i++)
        queue_round(job, on);
    if (!job_ok(job))
        return false;
    job_download_later(job, on->pivots, ldl->pivots);
    job_download(job,
                 matrix_make(TYPE_D, matrix_word(on->rounds, ROUND_POSITION, on->round), 1, 1, 1),
                 matrix_make(TYPE_D, &end, 1, 1, 1));

    struct range panel = {ldl->done, end};
    for (int64_t first = end; job_ok(job) && range_size(panel) > 0 && first < n;
         first += STRIP_COLS) {
        struct range rows = {first, n}, cols = range_from(rows, first, STRIP_COLS);
        struct matrix products = matrix_block(on->products, cols, dense_first(range_size(panel)));

        dense_subtract_product(job, matrix_block(on->a, rows, panel), ldl_prime(ldl, products),
                               matrix_block(on->a, rows, cols));
    }
    ldl_advance(job, ldl, end);
    return job_ok(job) && end < n && range_size(panel) >= rounds;
}

void ldl_run(struct job *job, const struct ldl *ldl, enum task_op op)
{
    job_task(job, &(struct task){op, ldl->on.a.rows, 1, .ldl = ldl->on});
}

struct matrix ldl_apply(struct job *job, const struct ldl *ldl, enum task_op op, struct matrix x)
{
    struct task task = {op, x.rows, x.cols, .ldl = ldl->on};

    task.ldl.from = x;
    task.ldl.to = job_matrix(job, x.type, x.rows, x.cols);
    job_task(job, &task);
    return task.ldl.to;
}

/* P L D L' P' b, or the same with the inverse of each. */
static struct matrix through_factors(struct job *job, const struct ldl *ldl, bool inverse,
                                     struct matrix b)
{
    struct matrix l = ldl_lower(ldl), prime = ldl_prime(ldl, l);
    struct blas step = {inverse ? BLAS_TRSM : BLAS_TRMM, true, SCALAR(1), .a = inverse ? l : prime,
                        .c = order_gather(job, b, ldl->order, ORDER_SAME)};

    job_blas(job, &step);
    step.a = inverse ? prime : l;
    step.c = ldl_apply(job, ldl, inverse ? TASK_LDL_DIVIDE : TASK_LDL_MULTIPLY, step.c);
    job_blas(job, &step);
    return order_gather(job, step.c, order_inverse(job, ldl->order), ORDER_SAME);
}

struct matrix ldl_multiply(struct job *job, const struct ldl *ldl, struct matrix b)
{
    return through_factors(job, ldl, false, b);
}

struct matrix ldl_solve(struct job *job, const struct ldl *ldl, struct matrix b)
{
    return through_factors(job, ldl, true, b);
}

/* As M' inverse(D) M with M = inverse(L) P'. A solve's errors would not be symmetric, and one
 * triangle of its result would then have a large residual. */
struct matrix ldl_inverse(struct job *job, const struct ldl *ldl)
{
    struct matrix one = dense_identity(job, ldl->on.a.type, ldl->done, ldl->done);
    struct matrix m = order_gather(job, one, ldl->order, ORDER_SAME);

    job_blas(job, &(struct blas){BLAS_TRSM, true, SCALAR(1), .a = ldl_lower(ldl), .c = m});
    job_blas(job, &(struct blas){BLAS_GEMM, .alpha = SCALAR(1), .a = ldl_prime(ldl, m),
                                 .b = ldl_apply(job, ldl, TASK_LDL_DIVIDE, m), .c = one});
    return one;
}
