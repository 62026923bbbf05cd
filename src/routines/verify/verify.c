#include "routines/verify/verify.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/names.h"
#include "base/room.h"

static struct versions *versions_of(struct result *result, int operand)
{
    return (struct versions *[]){&result->a, &result->b, &result->c}[operand];
}

/* Without the memory to check it, a call does not go to the GPU. */
enum status verify_begin(struct result *result, const struct call *call,
                         const struct blas_sink *cpu)
{
    struct probe *probe = &result->probe;
    struct room room = {.is_lasting = true};
    int64_t bytes = 0;
    bool fits = true;

    *result = (struct result){call, call->in, cpu,
                              .probe = {call->in->type, .all_finite = true, .length = 1}};
    for (int i = 0; i < OPERAND_COUNT; i++) {
        struct operand operand = call->operands[i];
        struct matrix now = matrix_is_empty(operand.written) ? operand.read : operand.written;

        *versions_of(result, i) = (struct versions){now, operand.read};
        probe->length = max_int(probe->length, max_int(now.rows, now.cols));
        bytes += matrix_packed_bytes(call_overwritten(call, i));
        fits = fits && room_claim_output(&room, operand.written);
    }

    int64_t vector_bytes = probe->length * PROBE_VECTORS * (int64_t)sizeof(struct entry);
    bytes += vector_bytes;
    fits &= room_claim(&room, bytes);
    probe->vectors = fits ? calloc(1, (size_t)bytes) : NULL;
    for (int64_t i = 0, used = vector_bytes; probe->vectors && i < OPERAND_COUNT; i++) {
        struct matrix original = call_overwritten(call, (int)i),
                      *before = &versions_of(result, (int)i)->before;

        if (matrix_is_empty(original))
            continue;
        *before = matrix_packed(original, (char *)probe->vectors + used);
        matrix_copy(original, *before);
        used += matrix_packed_bytes(original);
    }
    room_settle(&room);
    return probe->vectors ? STATUS_OK : STATUS_NO_MEMORY;
}

bool verify_end(struct result *result, bool is_done)
{
    bool holds = !is_done || result->call->routine->check(result);

    for (int i = 0; i < OPERAND_COUNT && !holds; i++) {
        if (!matrix_is_empty(call_overwritten(result->call, i)))
            matrix_copy(versions_of(result, i)->before, call_overwritten(result->call, i));
    }
    if (!holds)
        log_warn("verify: the GPU's result of %c%s is wrong, so the CPU computes it again",
                 type_letter(result->in->type), routine_name(result->in->routine));
    free(result->probe.vectors);
    return holds;
}
