/* Where one exported name leads, for a range of callers. Bindings never change or go away, so they
 * are read without a lock. */
#pragma once

#include "abi/lookup.h"
#include "abi/spell.h"
#include "model/model.h"

struct binding {
    struct callers callers;
    const struct binding *next;
    abi_function target;
    /* small_limit for a stub that forwards by itself. 0 if the caller may be unloaded. */
    uint64_t short_limit;
    /* The target may mean something else by the name, so it is jumped to, and nothing is read. */
    bool foreign;
    double small_limit;
    struct callers inner; /* the CPU library's own calls, which are forwarded unseen */
    int int_bytes;        /* 0: unknown, so the call is only ever forwarded */
    const struct signature *signature;
    const struct spelling *spelling; /* the target's */
    void *library;
    struct cpu_library cpu;
    /* If not NULL, the library cannot take the call as it is, and this routine does the work. */
    const struct binding *server;
    /* Of a foreign target that may be unloaded: loaded_generation, for as long as it holds. */
    uint64_t generation;
};

_Static_assert(offsetof(struct binding, callers.begin) == BINDING_BEGIN &&
                   offsetof(struct binding, callers.end) == BINDING_END &&
                   offsetof(struct binding, next) == BINDING_NEXT &&
                   offsetof(struct binding, target) == BINDING_TARGET &&
                   offsetof(struct binding, short_limit) == BINDING_SHORT_LIMIT,
               "entry.S reads these");

/* Aborts, as the dynamic linker would have, if no library in reach can serve the call. */
const struct binding *binding_create(int symbol, const void *caller);

/* A Level 3 routine of the same type: the same library's, if that has it, and with 64-bit integers
 * if `wide`. Aborts likewise. */
struct binding binding_sibling(const struct binding *binding, enum routine_id routine, bool wide);
