#include "routines/routine.h"

enum status routine_decode(const struct routine *routine, const struct args *in, struct call *call)
{
    *call = (struct call){.routine = routine, .in = in, .cost.type = in->type};

    enum status status = routine->decode(in, call);
    if (status != STATUS_OK) {
        call->cost.flops = 0;
        return status;
    }
    for (int i = 0; i < OPERAND_COUNT; i++) {
        call->cost.bytes_up += matrix_bytes(call->operands[i].read);
        call->cost.bytes_down += matrix_bytes(call->operands[i].written);
    }
    return STATUS_OK;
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
