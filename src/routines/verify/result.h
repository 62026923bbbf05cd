/* What a routine's `check` is given, and the tests that several share. They read the caller's
 * memory, and write none of it. */
#pragma once

#include "routines/routine.h"
#include "routines/verify/probe.h"

/* An operand in the caller's memory, and as the call found it. */
struct versions {
    struct matrix now, before;
};

struct result {
    const struct call *call;
    const struct args *in;
    const struct blas_sink *cpu;
    struct versions a, b, c;
    struct probe probe;
};

bool result_level3_holds(const struct result *result);

/* b = op(a) x, where x has overwritten b. */
bool result_is_solution(const struct result *result, struct term a);

/* A product of square factors is the identity. */
bool result_is_one(const struct result *result, struct term product);

/* The real values ascend for a `sign` of 1, and descend for -1. */
bool result_is_sorted(struct matrix values, double sign);

/* The values add up to a's trace, or their squares to that of its Frobenius `norm`. */
bool result_has_trace(const struct result *result, struct matrix values, double norm);
bool result_has_norm(const struct result *result, struct matrix values, double norm);

/* An identity between matrices of order n, in norm. */
bool result_is_equal(const struct result *result, double scale, int64_t n, struct term left,
                     struct term right);
bool result_is_orthonormal(const struct result *result, struct matrix q);
bool result_is_invariant(const struct result *result, double scale, struct factor a,
                         struct matrix v, struct factor w);
