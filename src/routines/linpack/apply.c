/* R's dqrqy, dqrqty, dqrcf, dqrrsd and dqrxb. Their n is the rank. */
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/linpack/sides.h"

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = linpack_matrix(in, ARG_A, arg_int(in, ARG_N));

    if (a.cols > a.rows)
        return STATUS_INVALID;
    call->operands[OPERAND_A].read = a;
    contract_needs(call, matrix_bytes(a) + sides_decode(call), SOLVER_NONE, a);
    return contract_screen(call, (struct workspace){0}) ?: linpack_unless_one_row(a);
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix a = dense_upload(job, call->operands[OPERAND_A].read);
    struct matrix r = matrix_rows(a, dense_first(a.cols));
    struct matrix tau = linpack_q(in, a.cols).extra, v = matrix_cols(a, dense_first(tau.rows));
    struct matrix reciprocals = dense_host(job, in->type, tau.rows, 1);

    if (arg_has(in, ARG_B))
        r = dense_copy(job, r);
    for (int64_t j = 0; job_ok(job) && j < tau.rows; j++) {
        double value = matrix_load(tau, j, 0).re;

        matrix_store(reciprocals, j, 0, SCALAR(value == 0 ? 0 : 1 / value));
    }
    dense_scale_rows(job, reciprocals, matrix_transpose(v));
    sides_run(job, in, (struct reflectors){v, dense_upload(job, tau)}, r);
    if (arg_has(in, ARG_INFO))
        contract_succeed(job, in, (struct workspace){0});
}

static bool check(const struct result *result)
{
    return sides_check(result, arg_int(result->in, ARG_N));
}

const struct routine linpack_apply_routine = {
    decode, {&job_method}, run, check, .glance = sides_glance};
