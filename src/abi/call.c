/* The way in from entry.S, and the way out to the CPU library. */
#include <stddef.h>

#include "abi/substitute.h"
#include "base/loaded.h"
#include "dispatch/dispatch.h"
#include "dispatch/policy.h"
#include "routines/level1/copy.h"

struct bound_request {
    struct request request;
    const struct binding *binding;
    const union arg *values;
};

static void forward(const struct request *request)
{
    const struct bound_request *bound = (const struct bound_request *)request;
    const struct binding *binding = bound->binding;

    if (binding->server)
        substitute_serve(binding, &request->args, request->refusal != STATUS_INVALID);
    else
        binding->signature->invoke(binding->target, bound->values);
}

static void run_on_cpu(void *request, const struct blas *call)
{
    substitute_run(((const struct bound_request *)request)->binding, call);
}

static void *find_on_cpu(const struct args *in, enum type type, const char *name)
{
    const struct bound_request *bound =
        (const void *)((const char *)in - offsetof(struct bound_request, request.args));
    const struct binding *binding = bound->binding;

    return object_symbol(binding->library, spell_routine(type, name, binding->spelling).text);
}

__attribute__((noinline)) static uintptr_t dispatch(const struct binding *binding,
                                                    const struct frame *frame)
{
    const struct signature *signature = binding->signature;
    union arg values[ABI_MAX_VALUES];

    abi_passings[signature->passing].take(frame, values);

    int layout = signature->cblas ? (int)values[0].integer : CBLAS_COL_MAJOR;
    struct bound_request bound = {
        .request = {.routine = signature->description,
                    .args =
                        signature_args(signature, values + signature->cblas, binding->int_bytes),
                    .cpu = &binding->cpu,
                    .forward = forward,
                    .run_on_cpu = run_on_cpu},
        .binding = binding,
        .values = values,
    };

    bound.request.args.row_major = layout == CBLAS_ROW_MAJOR;
    bound.request.args.find_on_cpu = find_on_cpu;
    if (layout != CBLAS_ROW_MAJOR && layout != CBLAS_COL_MAJOR)
        bound.request.refusal = STATUS_INVALID;
    else if (!binding->int_bytes)
        bound.request.refusal = STATUS_WIDTH;
    dispatch_call(&bound.request);
    return ENTRY_DONE;
}

/* These calls come by the thousand, so they are neither traced nor counted. */
__attribute__((noinline)) static uintptr_t copy(const struct binding *binding,
                                                const struct frame *frame)
{
    const struct passing *passing = &abi_passings[binding->signature->passing];
    union arg values[ABI_MAX_VALUES];
    struct args in = signature_args(binding->signature, values, binding->int_bytes);

    passing->take(frame, values);
    if (binding->server) {
        level1_copy(&in);
    } else if (!binding->int_bytes) {
        passing->pass(binding->target, frame);
    } else if (!level1_copy_shared(&in, &binding->cpu)) {
        passing->pass(binding->target, frame);
        level1_note_forwarded();
    }
    return ENTRY_DONE;
}

static inline int64_t size_at(const struct binding *binding, const struct frame *frame, int which)
{
    const void *at = (const char *)frame + binding->signature->dimension[which];

    if (!binding->signature->cblas)
        at = ((const union arg *)at)->pointer;
    return binding->int_bytes == 8 ? *(const int64_t *)at : *(const int32_t *)at;
}

/* By a bound on call_volume. Of two dimensions, the second stands for the third too. */
static inline bool is_small(const struct binding *binding, const struct frame *frame)
{
    const struct signature *signature = binding->signature;
    int64_t first = size_at(binding, frame, 0), second = size_at(binding, frame, 1);
    int64_t third = size_at(binding, frame, 2), largest = max_int(max_int(first, second), third);
    double edge = POLICY_PADDING + (double)largest;

    if (__builtin_expect(edge * edge * edge < binding->small_limit, true))
        return true;
    if (family_is_one_pass(signature->family))
        return (double)first * (double)second < binding->small_limit;
    if (signature->dimension[2] == signature->dimension[1])
        third = largest;
    return signature->family == FAMILY_LEVEL3 && (POLICY_PADDING + (double)first) *
                                                         (POLICY_PADDING + (double)second) *
                                                         (POLICY_PADDING + (double)third) <
                                                     binding->small_limit;
}

#define KEEPS_VECTORS __attribute__((target("general-regs-only")))

KEEPS_VECTORS static inline bool comes_from(const struct callers *callers,
                                            const struct frame *frame)
{
    return (uintptr_t)frame->caller >= callers->begin && (uintptr_t)frame->caller < callers->end;
}

/* A call and not a jump: a wrapper that jumps back here must not be taken for its own caller. */
__attribute__((noinline)) static uintptr_t serve(const struct frame *frame,
                                                 const struct binding *binding)
{
    if ((binding->small_limit > 0 && is_small(binding, frame)) ||
        comes_from(&binding->inner, frame))
        return abi_passings[binding->signature->passing].pass(binding->target, frame);
    return (binding->signature->family == FAMILY_LEVEL1 ? copy : dispatch)(binding, frame);
}

/* This and `serve` are not inlined, since they use vector registers. */
__attribute__((noinline)) static uintptr_t serve_plugin(const struct frame *frame,
                                                        const struct binding *binding)
{
    return object_still_at(binding->callers.object, frame->caller) ? serve(frame, binding)
                                                                   : ENTRY_UNBOUND;
}

/* An older binding for the same address was made for an object that has gone. */
KEEPS_VECTORS static inline const struct binding *latest_binding(const struct frame *frame)
{
    const struct binding *binding = abi_bindings[frame->symbol];

    while (binding && !comes_from(&binding->callers, frame))
        binding = binding->next;
    return binding;
}

KEEPS_VECTORS uintptr_t abi_call(const struct frame *frame)
{
    const struct binding *binding = latest_binding(frame);

    if (binding && !binding->foreign)
        return binding->callers.object.path ? serve_plugin(frame, binding) : serve(frame, binding);
    return binding && !binding->generation ? (uintptr_t)binding->target : ENTRY_UNBOUND;
}

uintptr_t abi_bind(const struct frame *frame)
{
    const struct binding *binding = latest_binding(frame);

    if (!binding || binding->generation != loaded_generation())
        binding = binding_create((int)frame->symbol, frame->caller);
    return binding->foreign ? (uintptr_t)binding->target : serve(frame, binding);
}
