/* potrf and posv. */
#include "routines/lapack/cholesky.h"

#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"

/* A NaN or Inf anywhere in the matrix or its factor reaches the factor's diagonal. */
static void check_roots(struct job *job, struct matrix diagonal_before, struct matrix l)
{
    struct matrix entries = dense_fetch(job, diagonal_before);
    struct matrix roots = dense_fetch(job, dense_diagonal(l));
    double noise = check_pivot_noise(l);

    for (int64_t i = 0; job_ok(job) && i < l.rows; i++) {
        double entry = matrix_load(entries, i, 0).re;
        double root = matrix_load(roots, i, 0).re;

        check_size(job, l.type, root);
        if (root * root <= noise * entry)
            job_check(job, STATUS_INFO);
    }
}

struct matrix cholesky_factor(struct job *job, struct matrix a)
{
    dense_make_diagonal_real(job, a);

    /* cuSOLVER factors a lower triangle twice as fast as an upper one. */
    struct matrix l = dense_stored(job, dense_lower(a));
    struct matrix diagonal = dense_copy(job, dense_diagonal(l));

    dense_solver(job, &(struct solver_call){SOLVER_POTRF, .a = l});
    dense_make_diagonal_real(job, l);
    check_roots(job, diagonal, l);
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

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A);
    struct matrix b = contract_right_sides(in);
    bool valid = arg_flag_in(in, ARG_UPLO, "UL") && matrix_valid(a) && matrix_valid(b);
    enum status status = contract_screen(in, valid, (struct workspace){0});

    if (status != STATUS_OK)
        return status;

    double bytes = matrix_bytes(a) + matrix_bytes(b);
    cost_start(&call->cost, bytes, bytes);
    cost_add(&call->cost, PHASE_CHOLESKY, a.type, cost_cube(a.rows) / 6);
    cost_add(&call->cost, PHASE_SOLVE, a.type, 2 * matrix_elements(a) * (double)b.cols);
    return STATUS_OK;
}

static void run(struct job *job, const struct args *in)
{
    struct matrix host_a = contract_square(in, ARG_A);
    struct matrix host_b = contract_right_sides(in);
    struct matrix a = dense_upload(job, host_a);
    struct matrix b = dense_upload(job, host_b);

    job_keep(job, host_a);
    job_keep(job, host_b);

    struct matrix l = cholesky_factor(job, a);
    if (b.cols > 0)
        cholesky_solve(job, l, b);
    check_finite(job, b);
    cholesky_commit(job, l, host_a);
    dense_commit(job, b, host_b);
    contract_succeed(job, in, (struct workspace){0});
}

const struct family cholesky_family = {decode, run};
