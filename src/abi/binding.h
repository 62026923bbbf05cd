/* Where one exported name leads, for a range of callers. Bindings never change or go away, so they
 * are read without a lock. */
#pragma once

#include "abi/lookup.h"
#include "abi/symbol.h"
#include "dispatch/model.h"

struct binding {
    struct callers callers;
    const struct binding *next;
    abi_function target;
    double small_limit;
    int int_bytes; /* 0: unknown, so the call is only ever forwarded */
    const struct signature *signature;
    const struct spelling *spelling; /* the target's */
    void *library;
    struct cpu_library cpu;
};

struct name {
    char text[48];
};

struct name binding_spell(const struct signature *signature, const struct spelling *spelling);

/* Aborts, as the dynamic linker would have, if no library in reach has the routine. */
const struct binding *binding_create(int symbol, const void *caller);

/* The same library's function for another routine, in the same spelling. */
abi_function binding_sibling(const struct binding *binding, const struct signature *signature);
