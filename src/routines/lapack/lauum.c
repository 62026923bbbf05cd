/* lauum: L' L or U U', in place of the triangle. */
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

static void run(struct job *job, const struct call *call)
{
    struct matrix host = call->operands[OPERAND_A].read;
    struct matrix product = dense_gram(job, dense_lower(dense_upload(job, host)), host.shape);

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
