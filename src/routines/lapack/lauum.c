/* lauum: L' L or U U', in place of the triangle. */
#include "cuda/cuda.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A);

    call->operands[OPERAND_A] = operand_inout(a);
    cost_add_square(&call->cost, PHASE_INVERT, 1.0 / 6, a.rows);
    contract_needs(call, 2 * contract_whole_bytes(a), SOLVER_NONE, a);
    return contract_screen(call, (struct workspace){0});
}

/* A Cholesky factor's diagonal is real. Of any other, LAPACK reads the imaginary parts in some
 * steps and not in others, so only the CPU library can give its result. */
static enum status glance(const struct call *call)
{
    struct matrix a = call->operands[OPERAND_A].read;

    for (int64_t i = 0; type_is_complex(a.type) && i < a.rows; i++) {
        if (matrix_load(a, i, i).im != 0)
            return STATUS_OPTION;
    }
    return STATUS_OK;
}

/* A factor's diagonal D often outweighs the rest S, whose terms would be rounded away one by one if
 * they came after it. So the triangle of L' L is formed as S' S + D L, in short sums as on the CPU.
 */
static void run(struct job *job, const struct call *call)
{
    enum { STRIP = 256 };
    struct matrix host = call->operands[OPERAND_A].read;
    struct matrix t = dense_upload(job, host), diagonal = dense_diagonal(t);
    struct matrix d = dense_copy(job, diagonal);

    job_zero(job, diagonal);

    struct matrix product = dense_gram(job, dense_lower(t), host.shape, STRIP);
    dense_copy_vector(job, d, diagonal);
    dense_scale_rows(job, dense_diagonal(host),
                     host.shape == SHAPE_UPPER ? matrix_transpose(t) : t);
    if (job_ok(job))
        job_check(job, cuda_blas_add(job->blas, product, t, product));
    check_finite(job, product);
    dense_commit(job, product, host);
    contract_succeed(job, call->in, (struct workspace){0});
}

static bool check(const struct result *result)
{
    struct factor l = factor_plain(dense_lower(result->a.before));
    int64_t n = l.m.rows;

    return probe_elementwise(
        &result->probe,
        (struct identity){
            n, n, n, TERM(factor_of(FORM_HERMITIAN, result->a.now)), {TERM(factor_adjoint(l), l)}});
}

const struct routine lauum_routine = {decode, {&job_method}, run, check, .glance = glance};
