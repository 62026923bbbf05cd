/* gelsy: least squares by QR with column pivoting. If the rank is below n, a second factorization
 * of R's first rows gives the solution of least norm. */
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/least_squares.h"
#include "routines/lapack/pivoted_qr.h"
#include "routines/lapack/qr.h"

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = arg_matrix(in, ARG_A, arg_int(in, ARG_M), arg_int(in, ARG_N));
    struct matrix b = arg_matrix(in, ARG_B, max_int(a.rows, a.cols), arg_int(in, ARG_NRHS));
    enum status status = pivoted_qr_declare(call, a);
    double k = (double)min_int(a.rows, a.cols), n = (double)a.cols;
    double least = type_is_complex(a.type) ? max_real(2 * k, n + 1) : 3 * n + 1;

    call->operands[OPERAND_B] = (struct operand){matrix_rows(b, dense_first(a.rows)), b};
    cost_add_reflections(&call->cost, PHASE_APPLY_Q, a, b.cols);
    return contract_screen(call,
                           (struct workspace){.work = k + max_real(least, k + (double)b.cols)})
               ?: status;
}

/* An estimate of the largest or the least singular value of R's first columns, and its vector. */
struct extreme {
    int64_t which; /* laic1's `job` */
    union element value;
    struct matrix vector;
};

/* Takes in column j, and returns the new estimate. The CPU library makes it, so it is LAPACK's. */
static double extend(struct extreme *e, struct matrix r, int64_t j, void *const routines[2])
{
    void (*laic1)(int64_t *, int64_t *, void *, void *, void *, void *, void *, void *, void *) =
        routines[0];
    void (*scal)(int64_t *, void *, void *, int64_t *) = routines[1];
    union element before = e->value, sine;

    laic1(&e->which, &j, e->vector.data, &before, matrix_at(r, 0, j), matrix_at(r, j, j), &e->value,
          &sine, matrix_at(e->vector, j, 0));
    scal(&j, &sine, e->vector.data, &(int64_t){1});
    return scalar_load(type_real(r.type), &e->value).re;
}

/* The order of the largest leading triangle of r, on the host, whose condition is within 1 / rcond.
 */
static int64_t find_rank(struct job *job, const struct args *in, struct matrix r)
{
    void *const routines[] = {in->find_on_cpu(in, in->type, "laic1"),
                              in->find_on_cpu(in, in->type, "scal")};
    double threshold = max_real(0, arg_scalar(in, ARG_RCOND, type_real(in->type)).re);
    int64_t count = min_int(r.rows, r.cols), rank = 1;
    struct extreme ends[] = {{1, .vector = dense_host(job, r.type, count, 1)},
                             {2, .vector = dense_host(job, r.type, count, 1)}};

    if (!routines[0] || !routines[1]) {
        job_check(job, STATUS_OPTION);
        return rank;
    }
    if (!job_check(job, scalar_is_zero(matrix_load(r, 0, 0)) ? STATUS_INFO : STATUS_OK))
        return rank;
    for (int i = 0; i < COUNT_OF(ends); i++) {
        scalar_store(type_real(r.type), SCALAR(scalar_size(matrix_load(r, 0, 0))), &ends[i].value);
        matrix_store(ends[i].vector, 0, 0, SCALAR(1));
    }
    for (; job_ok(job) && rank < count; rank++) {
        double share = extend(&ends[1], r, rank, routines) / extend(&ends[0], r, rank, routines);

        if (least_squares_is_borderline(r.type, share, threshold))
            job_check(job, STATUS_INFO);
        if (share < threshold)
            break;
    }
    return rank;
}

/* Overwrites y, which begins with the right sides, with the shortest solution for the trapezoid t.
 * With its rows and its triangle's columns reversed, t' has a QR factorization whose reflectors
 * keep the triangle's zeros. That is LAPACK's t = (T 0) Z, which the caller's triangle gets. */
static void solve_trapezoid(struct job *job, struct matrix t, struct matrix host_t, struct matrix y)
{
    struct order rows = order_make(job, t.rows, true), cols = order_make(job, t.cols, false);
    struct matrix top = matrix_rows(y, dense_first(t.rows));

    for (int64_t i = 0; job_ok(job) && i < t.rows; i++)
        cols.at[i] = rows.at[i];

    struct reflectors z = qr_factor(job, order_gather(job, matrix_adjoint(t), cols, rows));
    job_copy(job, order_gather(job, top, rows, ORDER_SAME), top);
    job_zero(job, matrix_rows(y, (struct range){t.rows, t.cols}));
    dense_solve(job, matrix_adjoint(factors_upper(z.v)), top);
    reflect(job, z, false, y);
    job_copy(job, order_gather(job, y, cols, ORDER_SAME), y);
    dense_commit(job, order_gather(job, matrix_adjoint(z.v), rows, cols), host_t);
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct operand host_b = call->operands[OPERAND_B];
    struct matrix host_a = call->operands[OPERAND_A].read;
    struct matrix b = least_squares_upload_sides(job, host_b.written, host_b.read);
    struct matrix y = matrix_rows(b, dense_first(host_a.cols));
    struct pivoted_qr qr = pivoted_qr_factor(job, in, dense_upload(job, host_a));

    reflect(job, qr.q, true, matrix_rows(b, dense_first(host_a.rows)));
    dense_commit(job, qr.q.v, host_a);

    struct range kept = dense_first(find_rank(job, in, host_a));
    if (kept.end == host_a.cols)
        dense_solve(job, factors_upper(qr.q.v), y);
    else
        solve_trapezoid(job, factors_upper(matrix_rows(qr.q.v, kept)),
                        factors_upper(matrix_rows(host_a, kept)), y);
    job_copy(job, order_gather(job, y, order_inverse(job, qr.order), ORDER_SAME), y);
    check_finite(job, b);
    dense_commit(job, b, host_b.written);
    order_write(job, qr.order, in);
    if (job_ok(job))
        arg_set_int_at(in, ARG_RANK, 0, kept.end);
    contract_succeed(job, in, (struct workspace){0});
}

/* What was dropped is the rest of R, below the rows that have become T. There is no tau, so only
 * the norm of those two says anything of the factors. */
static bool check(const struct result *result)
{
    struct matrix r = factors_upper(result->a.now);
    struct range kept = dense_first(arg_int(result->in, ARG_RANK));
    double norm = sqrt(factor_squares(result->a.before));
    double dropped = factor_squares(
        matrix_block(r, (struct range){kept.end, r.rows}, (struct range){kept.end, r.cols}));
    double error = sqrt(factor_squares(matrix_block(r, kept, kept)) + dropped) - norm;

    return order_is_valid(result) &&
           probe_is_small(&result->probe, error, norm, result->probe.length) &&
           least_squares_holds(result, result->a.before, kept.end, sqrt(dropped));
}

static void example(const struct call *call)
{
    scalar_store(type_real(call->in->type), SCALAR(1e-4), arg_pointer(call->in, ARG_RCOND));
    pivoted_qr_example(call);
}

const struct routine gelsy_routine = {decode, {&job_method}, run, check, .example = example};
