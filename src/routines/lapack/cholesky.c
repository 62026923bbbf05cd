/* potrf and posv. */
#include "routines/lapack/cholesky.h"

#include <math.h>

#include "routines/blocked/blocked.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/residual.h"

/* The order of the corner that cholesky_glance factors, and the least ratio of n to it. */
enum { GLANCE_ORDER = 24, GLANCE_RATIO = 16 };

/* Whether the leading rows and columns are positive definite. */
static bool corner_is_definite(struct matrix t, int order)
{
    struct scalar l[GLANCE_ORDER][GLANCE_ORDER];

    for (int i = 0; i < order; i++) {
        for (int j = 0; j <= i; j++) {
            struct scalar rest = matrix_load(t, i, j);

            for (int k = 0; k < j; k++) {
                struct scalar term = scalar_times(l[i][k], scalar_conj(l[j][k]));

                rest = (struct scalar){rest.re - term.re, rest.im - term.im};
            }
            if (j == i && rest.re <= 0)
                return false;
            l[i][j] = j < i ? scalar_times(rest, l[j][j]) : SCALAR(1 / sqrt(rest.re));
        }
    }
    return true;
}

enum status cholesky_glance(struct matrix host)
{
    bool is_definite =
        corner_is_definite(dense_lower(host), (int)min_int(host.rows / GLANCE_RATIO, GLANCE_ORDER));

    for (int64_t i = 0; i < host.rows; i++)
        is_definite &= !(matrix_load(host, i, i).re <= 0);
    return is_definite ? STATUS_OK : STATUS_INFO;
}

/* A NaN or Inf anywhere in the matrix or its factor reaches the factor's diagonal. */
static void check_roots(struct job *job, struct matrix host, struct matrix l, struct matrix roots)
{
    double noise = check_pivot_noise(l);

    for (int64_t i = 0; job_ok(job) && i < l.rows; i++) {
        double root = matrix_load(roots, i, 0).re;

        check_size(job, l.type, root);
        if (root * root <= noise * matrix_load(host, i, i).re)
            job_check(job, STATUS_INFO);
    }
}

struct matrix cholesky_factor(struct job *job, struct matrix a, struct matrix host)
{
    struct matrix probes = residual_probes(job, a.type, a.rows);

    dense_make_diagonal_real(job, a);

    /* cuSOLVER factors a lower triangle twice as fast as an upper one. */
    struct matrix l = dense_stored(job, dense_lower(a));
    struct factor before = residual_image(job, factor_of(FORM_HERMITIAN, l), probes);

    const int *info = dense_start_solver(job, &(struct solver_call){SOLVER_POTRF, .a = l});
    dense_make_diagonal_real(job, l);

    struct matrix roots = dense_fetch_later(job, dense_diagonal(l));
    double residual = residual_of(job, identity_cholesky(before, l), probes, 0);
    if (job_ok(job) && *info != 0)
        job_check(job, STATUS_INFO);
    check_roots(job, host, l, roots);
    residual_check(job, residual, check_tolerance(l));
    return l;
}

void cholesky_solve(struct job *job, struct matrix l, struct matrix b)
{
    dense_solve(job, l, b);
    dense_solve(job, matrix_adjoint(l), b);
}

void cholesky_commit(struct job *job, struct matrix l, struct matrix host)
{
    dense_commit(job, host.shape == SHAPE_UPPER ? matrix_adjoint(l) : l, host);
}

void cholesky_count(struct call *call, struct matrix host, double more_bytes)
{
    cost_add_square(&call->cost, PHASE_CHOLESKY, 1.0 / 6, host.rows);
    contract_needs(call,
                   contract_whole_bytes(host) * (host.shape == SHAPE_UPPER ? 2 : 1) + more_bytes,
                   SOLVER_POTRF, host);
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A), b = contract_right_sides(in);

    call->operands[OPERAND_A] = operand_inout(a);
    call->operands[OPERAND_B] = operand_inout(b);
    cholesky_count(call, a, matrix_bytes(b));
    cost_add(&call->cost, PHASE_SOLVE, 2 * matrix_elements(a) * (double)b.cols, b.rows, b.cols,
             2 * b.rows);
    return contract_screen(call, (struct workspace){0});
}

static enum status glance(const struct call *call)
{
    return cholesky_glance(call->operands[OPERAND_A].read);
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host_a = contract_square(in, ARG_A);
    struct matrix host_b = contract_right_sides(in);
    struct matrix a = dense_upload(job, host_a);
    struct matrix b = dense_upload(job, host_b);

    struct matrix l = cholesky_factor(job, a, host_a);
    if (b.cols > 0)
        cholesky_solve(job, l, b);
    check_finite(job, b);
    cholesky_commit(job, l, host_a);
    dense_commit(job, b, host_b);
    contract_succeed(job, in, (struct workspace){0});
}

bool cholesky_holds(const struct probe *probe, struct versions a)
{
    return probe_elementwise(probe, identity_cholesky(factor_of(FORM_HERMITIAN, a.before), a.now));
}

static bool check(const struct result *result)
{
    return cholesky_holds(&result->probe, result->a) &&
           (matrix_is_empty(result->b.now) ||
            result_is_solution(result, term_cholesky(result->a.now)));
}

const struct routine cholesky_routine = {decode, {&blocked_method, &job_method}, run,
                                         check,  .blocked = blocked_cholesky,    .glance = glance};
