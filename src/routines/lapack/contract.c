#include "routines/lapack/contract.h"

#include <string.h>

#include "pipeline/job.h"

static bool falls_short(const struct args *in, enum arg_name name, double least)
{
    return arg_has(in, name) && (double)arg_int(in, name) < max_real(least, 1);
}

enum status contract_screen(const struct call *call, struct workspace least)
{
    const struct args *in = call->in;
    bool valid = args_first_invalid(in) == 0;

    for (const struct parameter *at = in->parameters; at->kind; at++)
        valid = valid && (at->kind != KIND_MATRIX || arg_int(in, at[1].name) >= 1);
    for (const struct operand *at = call->operands; at < call->operands + OPERAND_COUNT; at++)
        valid = valid && (!at->read.ld || matrix_valid(at->read)) &&
                (!at->written.ld || matrix_valid(at->written));
    if (!valid)
        return STATUS_INVALID;
    if (args_any_is(in, KIND_LENGTH, -1))
        return STATUS_QUERY;
    if (args_any_is(in, KIND_SIZE, 0))
        return STATUS_EMPTY;
    if (falls_short(in, ARG_LWORK, least.work) || falls_short(in, ARG_LRWORK, least.rwork) ||
        falls_short(in, ARG_LIWORK, least.iwork))
        return STATUS_INVALID;
    return STATUS_OK;
}

void contract_needs(struct call *call, double bytes, enum solver_op op, struct matrix a)
{
    a = matrix_make(a.type, NULL, a.rows, a.cols, a.rows);
    call->device_bytes = bytes;
    call->solver = (struct solver_call){op, .a = a, .u = a, .v = a};
}

/* A size must not shrink on its way through a float. */
static void report_size(const struct args *in, enum arg_name name, enum type type, double size)
{
    if (type_real(type) == TYPE_S && (float)size < size)
        size *= 1 + 0x1p-23;
    scalar_store(type, SCALAR(size), arg_pointer(in, name));
}

void contract_succeed(const struct job *job, const struct args *in, struct workspace least)
{
    if (!job_ok(job))
        return;
    arg_set_int_at(in, ARG_INFO, 0, 0);
    /* None of it was used, so no other size is better. After a query this is the CPU's optimum. */
    if (arg_has(in, ARG_LWORK))
        report_size(in, ARG_WORK, in->type, (double)arg_int(in, ARG_LWORK));
    if (least.rwork > 0)
        report_size(in, ARG_RWORK, type_real(in->type), least.rwork);
    if (least.iwork > 0)
        arg_set_int_at(in, ARG_IWORK, 0, (int64_t)least.iwork);
}

struct matrix contract_square(const struct args *in, enum arg_name name)
{
    int64_t n = arg_int(in, ARG_N);

    return matrix_shaped(arg_matrix(in, name, n, n),
                         arg_has(in, ARG_UPLO) ? arg_shape(in) : SHAPE_FULL);
}

struct matrix contract_right_sides(const struct args *in)
{
    return arg_matrix(in, ARG_B, arg_int(in, ARG_N), arg_int(in, ARG_NRHS));
}

void contract_write_vector(const struct args *in, enum arg_name name, struct matrix host)
{
    memcpy(arg_pointer(in, name), host.data, (size_t)(host.rows * type_bytes(host.type)));
}
