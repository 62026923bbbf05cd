/* getrf, gesv and getrs. The factorization halves the columns, as LAPACK's getrf2 does, so the
 * largest updates have the longest sums, and an element is moved once for each level. */
#include "routines/lapack/lu.h"

#include "routines/blocked/blocked.h"
#include "routines/blocked/solve.h"
#include "routines/blocked/swap.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"

/* A panel reaches from the diagonal to the last row. */
static int64_t first_row(const struct args *in, struct matrix panel)
{
    return arg_int_or(in, ARG_M, arg_int(in, ARG_N)) - panel.rows;
}

static void panel_run(struct job *job, const struct call *call)
{
    struct matrix host = call->operands[OPERAND_C].written, a = dense_upload(job, host);
    int64_t first = first_row(call->in, host);

    struct lu lu = lu_factor(job, a);
    check_pivots(job, a, host);
    dense_commit(job, a, host);
    for (int64_t i = 0; job_ok(job) && i < host.cols; i++)
        arg_set_int_at(call->in, ARG_IPIV, first + i, first + lu.host_pivots[i]);
}

static int64_t factor_panel(struct steps *steps, struct matrix a)
{
    static const struct routine panel = {.run = panel_run};
    const struct args *in = steps->in;
    struct call call = {&panel, .operands[OPERAND_C] = operand_inout(a)};
    int64_t first = first_row(in, a), info = 0;

    cost_add_elimination(&call.cost, PHASE_LU, a);
    contract_needs(&call, matrix_bytes(a) + steps_check_bytes(a), SOLVER_GETRF, a);

    void (*getrf)(int64_t *, int64_t *, void *, int64_t *, void *, int64_t *) =
        steps_job(steps, "getrf", &call);
    if (!getrf)
        return 0;
    getrf(&a.rows, &a.cols, a.data, &a.ld,
          (char *)arg_pointer(in, ARG_IPIV) + first * in->int_bytes, &info);
    for (int64_t i = first; i < first + a.cols; i++)
        arg_set_int_at(in, ARG_IPIV, i, first + arg_int_at(in, ARG_IPIV, i));
    return info != 0 ? first + info : 0;
}

/* Brings the columns `right` up to date with the factors in the columns `left`. */
static void update(struct steps *steps, struct matrix a, struct range left, struct range right)
{
    struct range below = {left.end, a.rows};
    struct matrix u12 = matrix_block(a, left, right);

    swap_rows(steps, matrix_cols(a, right), left, false);
    solve_triangle(steps, matrix_shaped(matrix_block(a, left, left), SHAPE_LOWER), true, 'N', u12);
    steps_blas(steps, &(struct blas){BLAS_GEMM, .alpha = SCALAR(-1), .beta = SCALAR(1),
                                     .a = matrix_block(a, below, left), .b = u12,
                                     .c = matrix_block(a, below, right)});
}

/* Swaps rows within these columns only. Returns info. */
static int64_t factor(struct steps *steps, struct matrix a, struct range cols)
{
    struct range left = range_from(cols, cols.begin, steps_split(steps, range_size(cols)));
    struct range right = {left.end, cols.end};

    if (range_size(right) == 0)
        return factor_panel(steps, matrix_block(a, (struct range){cols.begin, a.rows}, cols));

    int64_t left_info = factor(steps, a, left);
    update(steps, a, left, right);

    int64_t right_info = factor(steps, a, right);
    swap_rows(steps, matrix_cols(a, left), right, false);
    return left_info ?: right_info;
}

static void solve(struct steps *steps, struct matrix a, char op, struct matrix b)
{
    if (op == 'N')
        swap_rows(steps, b, dense_first(b.rows), false);
    for (int turn = 0; turn < 2; turn++) {
        bool is_lower = (turn == 0) == (op == 'N');

        solve_triangle(steps, matrix_shaped(a, is_lower ? SHAPE_LOWER : SHAPE_UPPER), is_lower, op,
                       b);
    }
    if (op != 'N')
        swap_rows(steps, b, dense_first(b.rows), true);
}

int64_t blocked_lu_factor(struct steps *steps, const struct call *call)
{
    struct matrix a = call->operands[OPERAND_A].written, b = call->operands[OPERAND_B].written;
    struct range square = dense_first(min_int(a.rows, a.cols));
    int64_t info = factor(steps, a, square);

    update(steps, a, square, (struct range){square.end, a.cols});
    if (info == 0 && !matrix_is_empty(b))
        solve(steps, a, 'N', b);
    return info;
}

int64_t blocked_lu_solve(struct steps *steps, const struct call *call)
{
    struct matrix a = call->operands[OPERAND_A].read;

    if (steps_are_real(steps) && !lu_pivots_are_valid(call->in))
        steps_check(steps, STATUS_OPTION);
    solve_check_diagonal(steps, a);
    solve(steps, a, arg_flag(call->in, ARG_TRANSA), call->operands[OPERAND_B].written);
    return 0;
}
