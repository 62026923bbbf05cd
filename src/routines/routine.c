#include "routines/routine.h"

#include "base/arith.h"
#include "base/names.h"

enum status routine_decode(const struct routine *routine, const struct args *in, struct call *call)
{
    *call = (struct call){.routine = routine, .in = in, .cost.type = in->type};

    enum status status = routine->decode(in, call);
    if (status != STATUS_OK) {
        call->cost.flops = 0;
        return status;
    }
    call_count_bytes(call);
    return STATUS_OK;
}

void call_count_bytes(struct call *call)
{
    for (int i = 0; i < OPERAND_COUNT; i++) {
        call->cost.bytes_up += matrix_bytes(call->operands[i].read);
        call->cost.bytes_down += matrix_bytes(call->operands[i].written);
    }
}

struct matrix call_overwritten(const struct call *call, int operand)
{
    struct matrix read = call->operands[operand].read;

    for (int i = 0; i < OPERAND_COUNT; i++) {
        if (call->operands[i].written.data == read.data &&
            !matrix_is_empty(call->operands[i].written))
            return read;
    }
    return (struct matrix){0};
}

double call_volume(const struct call *call, double padding)
{
    int64_t m = call->blas.c.rows, n = call->blas.c.cols, k = call->blas.a.cols;

    if (routine_family(call->in->routine) == FAMILY_LEVEL2)
        return (double)m * (double)k;
    if (matrix_is_empty(call->blas.c)) {
        n = arg_int(call->in, ARG_N);
        m = arg_int_or(call->in, ARG_M, n);
        k = arg_int_or(call->in, ARG_K, max_int(min_int(m, n), arg_int_or(call->in, ARG_NRHS, 0)));
    }
    return ((double)m + padding) * ((double)n + padding) * ((double)k + padding);
}
