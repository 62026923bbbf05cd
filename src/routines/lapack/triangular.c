/* trtrs, potrs, trtri and potri: solutions and inverses from a given triangle, by cuBLAS alone. */
#include "routines/blocked/blocked.h"
#include "routines/lapack/check.h"
#include "routines/lapack/cholesky.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"

/* The routines without a `diag` take a Cholesky factor, and use it twice. */
static bool is_cholesky(const struct args *in)
{
    return !arg_has(in, ARG_DIAG);
}

static bool is_unit(const struct args *in)
{
    return arg_flag(in, ARG_DIAG) == 'U';
}

/* The elements that the routine may touch. */
static struct matrix triangle(const struct args *in)
{
    struct matrix t = contract_square(in, ARG_A);

    return is_unit(in) ? dense_strict(t) : t;
}

static struct matrix upload_triangle(struct job *job, const struct args *in)
{
    struct matrix t = check_input(job, triangle(in));

    if (!is_unit(in))
        check_regular(job, t);
    return t;
}

static void solve(struct job *job, const struct args *in, struct matrix t, struct matrix c)
{
    job_blas(job, &(struct blas){BLAS_TRSM, is_unit(in), .alpha = SCALAR(1), .a = t, .c = c});
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A), b = contract_right_sides(in);
    int uses = is_cholesky(in) ? 2 : 1;
    double n = (double)a.rows;

    call->operands[OPERAND_A] =
        (struct operand){triangle(in), arg_has(in, ARG_B) ? (struct matrix){0} : triangle(in)};
    call->operands[OPERAND_B] = operand_inout(b);
    if (b.cols > 0)
        cost_add(&call->cost, PHASE_SOLVE, uses * matrix_elements(a) * (double)b.cols, a.rows,
                 b.cols, uses * a.rows);
    else
        cost_add(&call->cost, PHASE_INVERT, uses * n * n * n / 6, a.rows, a.rows, uses * a.rows);
    contract_needs(call, contract_whole_bytes(a) * (b.cols > 0 ? 1 : 1 + uses) + matrix_bytes(b),
                   SOLVER_NONE, a);
    return contract_screen(call, (struct workspace){0});
}

static void solve_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host_b = contract_right_sides(in);
    struct matrix t = upload_triangle(job, in);
    struct matrix b = dense_upload(job, host_b);

    if (is_cholesky(in))
        cholesky_solve(job, dense_lower(t), b);
    else if (arg_flag(in, ARG_TRANSA) == 'N')
        solve(job, in, t, b);
    else
        solve(job, in, arg_flag(in, ARG_TRANSA) == 'C' ? matrix_adjoint(t) : matrix_transpose(t),
              b);
    check_finite(job, b);
    dense_commit(job, b, host_b);
    contract_succeed(job, in, (struct workspace){0});
}

/* Inverses go in a few strips that skip the zeros. More would save flops but add latency. */
static int64_t strip_width(int64_t n)
{
    return round_up(div_up(n, n >= 8192 ? 4 : 2), 16);
}

static struct matrix invert(struct job *job, const struct args *in, struct matrix t)
{
    int64_t n = t.rows;
    struct matrix x = dense_identity(job, t.type, n, n);

    for (int64_t j = 0; j < n; j += strip_width(n)) {
        struct range cols = range_from(dense_first(n), j, strip_width(n));
        struct range rows = matrix_rows_used(t, cols);

        solve(job, in, matrix_block(t, rows, rows), matrix_block(x, rows, cols));
    }
    return x;
}

static void inverse_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix t = upload_triangle(job, in);

    struct matrix x = is_cholesky(in) ? dense_gram(job, invert(job, in, dense_lower(t)), t.shape,
                                                   strip_width(t.rows))
                                      : invert(job, in, t);
    check_finite(job, x);
    dense_commit(job, x, triangle(in));
    contract_succeed(job, in, (struct workspace){0});
}

static struct factor as_factor(const struct args *in, struct matrix t)
{
    return factor_of(is_unit(in) ? FORM_UNIT : FORM_PLAIN, matrix_shaped(t, t.shape));
}

static bool solve_check(const struct result *result)
{
    struct matrix t = result->a.now;

    return result_is_solution(result, is_cholesky(result->in) ? term_cholesky(t)
                                                              : TERM(as_factor(result->in, t)));
}

static bool is_cholesky_inverse(const struct result *result)
{
    const struct probe *probe = &result->probe;
    struct factor l = factor_plain(dense_lower(result->a.before));
    struct factor x = factor_of(FORM_HERMITIAN, result->a.now);
    double l_norm = probe_norm(probe, l);
    int64_t n = x.m.rows;

    return probe_normwise(probe, l_norm * probe_norm(probe, x) * l_norm,
                          (struct identity){n, n, n, TERM_ONE, {TERM(factor_adjoint(l), x, l)}});
}

static bool inverse_check(const struct result *result)
{
    const struct args *in = result->in;

    return is_cholesky(in) ? is_cholesky_inverse(result)
                           : result_is_one(result, TERM(as_factor(in, result->a.before),
                                                        as_factor(in, result->a.now)));
}

const struct routine triangular_solve_routine = {
    decode,      {&blocked_method, &job_method},      solve_run,
    solve_check, .blocked = blocked_triangular_solve, .small_order = 170};
const struct routine triangular_inverse_routine = {
    decode, {&job_method}, inverse_run, .check = inverse_check};
