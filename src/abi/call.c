/* The way in from the stubs, and the way out to the CPU library. */
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "abi/binding.h"
#include "base/names.h"
#include "dispatch/dispatch.h"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_COL_MAJOR = 102, MAX_VALUES = 20 };

struct bound_request {
    struct request request;
    const struct binding *binding;
    const union arg *values;
};

static void forward(const struct request *request)
{
    const struct bound_request *bound = (const struct bound_request *)request;

    bound->binding->signature->invoke(bound->binding->target, bound->values);
}

static const struct signature *signature_for(const struct signature *like, enum blas_op op)
{
    const struct signature *signature = abi_signatures;

    if (op == BLAS_GEMMT) /* in whichever of its two names the caller used */
        return like;
    while (signature->type != like->type || signature->cblas != like->cblas ||
           strcmp(routine_name(signature->routine), blas_name(op)) != 0)
        signature++;
    return signature;
}

static void run_on_cpu(void *request, const struct blas *call)
{
    const struct binding *binding = ((const struct bound_request *)request)->binding;
    const struct signature *signature = signature_for(binding->signature, call->op);
    struct blas_flat flat = blas_flatten(call);
    union arg values[MAX_VALUES];

    for (int i = 0; i < MAX_VALUES; i++) /* the hidden lengths of Fortran's flags */
        values[i].integer = 1;
    values[0].integer = CBLAS_COL_MAJOR;
    args_encode(&flat, call->op,
                &(struct args){.position = signature->position,
                               .type = signature->type,
                               .cblas = signature->cblas},
                values + signature->cblas);
    signature->invoke(binding_sibling(binding, signature), values);
}

static void *find_on_cpu(const struct args *in, enum type type, const char *name)
{
    const struct bound_request *bound =
        (const void *)((const char *)in - offsetof(struct bound_request, request.args));
    const struct spelling *spelling = bound->binding->spelling;
    struct name full;

    snprintf(full.text, sizeof full.text, "%s%c%s%s", spelling->prefix, type_letter(type), name,
             spelling->suffix);
    return lookup_in(bound->binding->library, full.text);
}

__attribute__((noinline)) static void dispatch(const struct binding *binding,
                                               const union arg *values)
{
    const struct signature *signature = binding->signature;
    int layout = signature->cblas ? (int)values[0].integer : CBLAS_COL_MAJOR;
    struct bound_request bound = {
        .request = {.family = signature->family,
                    .args = {.values = values + signature->cblas,
                             .position = signature->position,
                             .routine = signature->routine,
                             .type = signature->type,
                             .int_bytes = binding->int_bytes,
                             .cblas = signature->cblas,
                             .row_major = layout == CBLAS_ROW_MAJOR,
                             .find_on_cpu = find_on_cpu},
                    .cpu = &binding->cpu,
                    .forward = forward,
                    .run_on_cpu = run_on_cpu},
        .binding = binding,
        .values = values,
    };

    if (!binding->int_bytes)
        bound.request.refusal = STATUS_WIDTH;
    else if (layout != CBLAS_ROW_MAJOR && layout != CBLAS_COL_MAJOR)
        bound.request.refusal = STATUS_INVALID;
    dispatch_call(&bound.request);
}

static inline double padded_size(const struct binding *binding, const union arg *values, int which)
{
    const union arg *value = &values[binding->signature->dimension[which]];

    if (binding->signature->cblas)
        return WORKLOAD_PADDING +
               (binding->int_bytes == 8 ? (double)value->integer : (int32_t)value->integer);
    return WORKLOAD_PADDING + (binding->int_bytes == 8 ? (double)*(int64_t *)value->pointer
                                                       : *(int32_t *)value->pointer);
}

/* Never less than the policy's volume. Of two dimensions, the second stands for the third too. */
static inline double volume_bound(const struct binding *binding, const union arg *values)
{
    const struct signature *signature = binding->signature;
    double first = padded_size(binding, values, 0), second = padded_size(binding, values, 1);
    double third = padded_size(binding, values, 2);
    double largest = max_real(max_real(first, second), third);

    if (signature->family->run)
        return largest * largest * largest;
    return first * second * (signature->dimension[2] == signature->dimension[1] ? largest : third);
}

void abi_call(int symbol, const union arg *values, const void *caller)
{
    const struct binding *binding =
        atomic_load_explicit(&abi_bindings[symbol], memory_order_acquire);

    while (binding && !callers_include(&binding->callers, caller))
        binding = binding->next;
    if (!binding)
        binding = binding_create(symbol, caller);
    if (binding->small_limit > 0 && volume_bound(binding, values) < binding->small_limit)
        binding->signature->invoke(binding->target, values);
    else
        dispatch(binding, values);
}
