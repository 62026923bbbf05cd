/* A valid Fortran call of any routine, from the roles in its table line. For tune and the
 * benchmarks. */
#pragma once

#include "abi/symbol.h"

/* By argument: a dimension, or a flag's letter. What is left zero is `n`, or the usual letter. */
struct example_options {
    int64_t n, values[ARG_COUNT];
};

/* It points into itself, so it must stay in place. */
struct example {
    const struct signature *signature;
    struct args args;
    struct call call;
    union arg values[ABI_MAX_VALUES];
    union example_value {
        int64_t integer;
        char letter;
        union element scalar;
    } stored[ABI_MAX_VALUES];
    int64_t array_bytes;
    char *memory;
};

/* The Fortran signature, or NULL if the routine lacks the type. */
static inline const struct signature *example_signature(enum routine_id routine, enum type type)
{
    return signature_find(routine, type, false);
}

/* Decodes the call, whose arrays have no memory yet. */
enum status example_describe(struct example *example, const struct signature *signature,
                             const struct example_options *options, int int_bytes);

/* Maps the arrays the first time, and sets the inputs. False if there is no memory. */
bool example_fill(struct example *example);

static inline void example_run(const struct example *example, abi_function function)
{
    example->signature->invoke(function, example->values);
}

void example_free(struct example *example);
