/* getrf, gesv, getrs and getri. */
#include "routines/lapack/lu.h"

#include <math.h>

#include "routines/blocked/blocked.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/residual.h"

/* The host swaps the rows of so many right sides sooner than the card is checked. */
enum { THIN = 8 };

static struct pivots host_pivots(struct lu lu)
{
    return (struct pivots){lu.host_pivots, sizeof *lu.host_pivots};
}

/* Elimination's errors are a share of |U|. That is about |A| unless elements grow, as those of a
 * unitary matrix do by twenty times. */
static double size_with_growth(struct job *job, struct lu lu, struct matrix probes)
{
    return max_real(residual_size(job, term_lu(lu.factors, host_pivots(lu)), probes),
                    residual_size(job, TERM(factor_plain(factors_upper(lu.factors))), probes));
}

struct lu lu_factor(struct job *job, struct matrix a)
{
    struct lu lu = {a, .pivots = job_matrix(job, TYPE_D, min_int(a.rows, a.cols), 1)};
    struct matrix probes = residual_probes(job, a.type, a.cols);
    struct factor before = residual_image(job, factor_plain(a), probes);

    /* NaN and Inf reach the product with the probes, and cuSOLVER must not meet them. */
    check_finite(job, before.extra);
    dense_solver(job,
                 &(struct solver_call){SOLVER_GETRF, .a = a, .pivots = (void *)lu.pivots.data});
    lu.host_pivots = (void *)dense_fetch(job, lu.pivots).data;

    struct identity is = identity_lu(before, a, host_pivots(lu));
    if (job_ok(job) && !factor_pivots_valid(is.right[0].factors))
        job_check(job, STATUS_INACCURATE);

    double residual = residual_of(job, is, probes, 0);
    if (isfinite(residual) && residual > check_elimination_tolerance(a))
        residual = residual_of(job, is, probes, size_with_growth(job, lu, probes));
    residual_check(job, residual, check_elimination_tolerance(a));
    return lu;
}

static void solve(struct job *job, struct lu lu, char trans, struct matrix b)
{
    struct matrix probes = residual_probes(job, b.type, max_int(b.rows, b.cols));
    struct matrix b_probes = matrix_rows(probes, dense_first(b.cols));
    struct factor before = residual_image(job, factor_plain(b), b_probes);
    struct term a = term_lu(lu.factors, host_pivots(lu));

    dense_solver(job, &(struct solver_call){SOLVER_GETRS, .trans = trans, .a = lu.factors, .b = b,
                                            .pivots = (void *)lu.pivots.data});

    /* The residual is a share of |U| |X|. That is about |B| unless A is ill-conditioned. */
    struct identity is = identity_solution(before, trans, a, b);
    double residual = residual_of(job, is, b_probes, 0);
    if (isfinite(residual) && residual > check_elimination_tolerance(lu.factors))
        residual = residual_of(job, is, b_probes,
                               size_with_growth(job, lu, matrix_rows(probes, dense_first(b.rows))) *
                                   residual_size(job, TERM(factor_plain(b)), b_probes) /
                                   sqrt((double)b.rows));
    residual_check(job, residual, check_elimination_tolerance(lu.factors));
}

struct matrix lu_inverse_adjoint(struct job *job, struct lu lu)
{
    struct matrix x = dense_identity(job, lu.factors.type, lu.factors.rows, lu.factors.rows);

    solve(job, lu, 'C', x);
    return x;
}

static struct matrix general(const struct args *in)
{
    int64_t n = arg_int(in, ARG_N);

    return arg_matrix(in, ARG_A, arg_int_or(in, ARG_M, n), n);
}

static enum status factor_decode(const struct args *in, struct call *call)
{
    struct matrix a = general(in), b = contract_right_sides(in);

    call->operands[OPERAND_A] = operand_inout(a);
    call->operands[OPERAND_B] = operand_inout(b);
    cost_add_elimination(&call->cost, PHASE_LU, a);
    cost_add(&call->cost, PHASE_SOLVE_LU, matrix_elements(a) * (double)b.cols, b.rows, b.cols,
             b.rows);
    contract_needs(call, matrix_bytes(a) + matrix_bytes(b), SOLVER_GETRF, a);
    return contract_screen(call, (struct workspace){0});
}

static void factor_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host_a = general(in);
    struct matrix host_b = contract_right_sides(in);
    struct matrix a = dense_upload(job, host_a);
    struct matrix b = dense_upload(job, host_b);

    struct lu lu = lu_factor(job, a);
    check_pivots(job, a, host_a);
    if (b.cols > 0)
        solve(job, lu, 'N', b);
    dense_commit(job, a, host_a);
    dense_commit(job, b, host_b);
    for (int64_t i = 0; job_ok(job) && i < lu.pivots.rows; i++)
        arg_set_int_at(in, ARG_IPIV, i, lu.host_pivots[i]);
    contract_succeed(job, in, (struct workspace){0});
}

bool lu_pivots_are_valid(const struct args *in)
{
    for (int64_t i = 0, n = arg_int(in, ARG_N); i < n; i++) {
        if (arg_int_at(in, ARG_IPIV, i) <= i || arg_int_at(in, ARG_IPIV, i) > n)
            return false;
    }
    return true;
}

static struct lu upload_factors(struct job *job, const struct args *in)
{
    int64_t n = arg_int(in, ARG_N);
    struct matrix host = dense_host(job, TYPE_D, n, 1);
    int64_t *pivots = (void *)host.data;

    job_check(job, lu_pivots_are_valid(in) ? STATUS_OK : STATUS_OPTION);
    for (int64_t i = 0; job_ok(job) && i < n; i++)
        pivots[i] = arg_int_at(in, ARG_IPIV, i);

    struct lu lu = {.pivots = dense_upload(job, host), .host_pivots = pivots};
    lu.factors = check_input(job, general(in));
    check_regular(job, lu.factors);
    return lu;
}

static enum status solve_decode(const struct args *in, struct call *call)
{
    struct matrix a = general(in), b = contract_right_sides(in);

    call->operands[OPERAND_A].read = a;
    call->operands[OPERAND_B] = operand_inout(b);
    cost_add(&call->cost, PHASE_SOLVE_LU, matrix_elements(a) * (double)b.cols, b.rows, b.cols,
             b.rows);
    contract_needs(call, matrix_bytes(a) + matrix_bytes(b), SOLVER_GETRS, a);
    return contract_screen(call, (struct workspace){0});
}

static void swap_rows(struct job *job, struct lu lu, bool backward, struct matrix host)
{
    for (int64_t col = 0; job_ok(job) && col < host.cols; col++) {
        for (int64_t step = 0; step < host.rows; step++) {
            int64_t row = backward ? host.rows - 1 - step : step, other = lu.host_pivots[row] - 1;
            struct scalar value = matrix_load(host, row, col);

            matrix_store(host, row, col, matrix_load(host, other, col));
            matrix_store(host, other, col, value);
        }
    }
}

/* With kept factors and few right sides, cuSOLVER's swaps and the check of its result would take
 * twice as long as the two triangles do in cuBLAS. */
static void solve_thin(struct job *job, struct lu lu, char trans, struct matrix host_b)
{
    struct matrix own = dense_host(job, host_b.type, host_b.rows, host_b.cols);

    if (job_ok(job))
        matrix_copy(host_b, own);
    if (trans == 'N')
        swap_rows(job, lu, false, own);

    struct matrix b = dense_upload(job, own);
    for (int step = 0; step < 2; step++) {
        bool is_lower = (step == 0) == (trans == 'N');
        struct matrix t = matrix_shaped(lu.factors, is_lower ? SHAPE_LOWER : SHAPE_UPPER);

        if (trans != 'N')
            t = trans == 'C' ? matrix_adjoint(t) : matrix_transpose(t);
        job_blas(job, &(struct blas){BLAS_TRSM, is_lower, SCALAR(1), .a = t, .c = b});
    }
    check_finite(job, b);
    job_download(job, b, own);
    if (trans != 'N')
        swap_rows(job, lu, true, own);
    if (job_ok(job))
        matrix_copy(own, host_b);
}

static void solve_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host_b = contract_right_sides(in);
    struct lu lu = upload_factors(job, in);

    if (host_b.cols <= THIN && job_is_kept(general(in))) {
        solve_thin(job, lu, arg_flag(in, ARG_TRANSA), host_b);
    } else {
        struct matrix b = dense_upload(job, host_b);

        solve(job, lu, arg_flag(in, ARG_TRANSA), b);
        dense_commit(job, b, host_b);
    }
    contract_succeed(job, in, (struct workspace){0});
}

static enum status inverse_decode(const struct args *in, struct call *call)
{
    struct matrix a = general(in);

    call->operands[OPERAND_A] = operand_inout(a);
    cost_add_square(&call->cost, PHASE_INVERT_LU, 2.0 / 3, a.rows);
    contract_needs(call, 3 * matrix_bytes(a), SOLVER_GETRS, a);
    return contract_screen(call, (struct workspace){.work = (double)a.rows});
}

static void inverse_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct lu lu = upload_factors(job, in);

    dense_commit(job, matrix_adjoint(lu_inverse_adjoint(job, lu)), general(in));
    contract_succeed(job, in, (struct workspace){0});
}

static struct pivots pivots_of(const struct args *in)
{
    return (struct pivots){arg_pointer(in, ARG_IPIV), in->int_bytes};
}

static bool solve_check(const struct result *result)
{
    return result_is_solution(result, term_lu(result->a.now, pivots_of(result->in)));
}

static bool factor_check(const struct result *result)
{
    struct identity is =
        identity_lu(factor_plain(result->a.before), result->a.now, pivots_of(result->in));

    return factor_pivots_valid(is.right[0].factors) && probe_elementwise(&result->probe, is) &&
           (matrix_is_empty(result->b.now) || solve_check(result));
}

/* An inverse has a small residual on one side only, and this is the side that the GPU gives. */
static bool inverse_check(const struct result *result)
{
    struct term a = term_lu(result->a.before, pivots_of(result->in));

    return result_is_one(
        result, TERM(factor_plain(result->a.now), a.factors[0], a.factors[1], a.factors[2]));
}

static void example(const struct call *call)
{
    for (int64_t i = 0, n = arg_int(call->in, ARG_N); i < n; i++)
        arg_set_int_at(call->in, ARG_IPIV, i, (i + n) / 2 + 1);
}

const struct routine lu_factor_routine = {factor_decode,
                                          {&blocked_method, &job_method},
                                          factor_run,
                                          factor_check,
                                          .blocked = blocked_lu_factor};
const struct routine lu_solve_routine = {
    solve_decode,      {&blocked_method, &job_method}, solve_run,
    solve_check,       .blocked = blocked_lu_solve,    .example = example,
    .small_order = 200};
const struct routine lu_inverse_routine = {
    inverse_decode, {&job_method}, inverse_run, inverse_check, .example = example};
