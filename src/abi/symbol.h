/* The generated tables of what is exported. */
#pragma once

#include "abi/entry.h"
#include "routines/routine.h"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_COL_MAJOR = 102, ABI_MAX_VALUES = 32 };

/* A C caller omits the hidden lengths of Fortran's flags, so whatever lies there is read. */
#define READS_FRAME __attribute__((no_sanitize("address", "thread")))

typedef void (*abi_function)(void);

/* One list of parameter types. */
struct passing {
    /* Calls `target` with the caller's arguments, and returns ENTRY_DONE. */
    uintptr_t (*pass)(abi_function target, const struct frame *frame);
    /* Copies them out, in their order. */
    void (*take)(const struct frame *frame, union arg *values);
};

/* One routine in one type and interface. */
struct signature {
    const struct routine *description; /* NULL for Level 1 */
    /* Calls `target` with these values, typed as the interface has them. */
    void (*invoke)(abi_function target, const union arg *values);
    const uint8_t *position;
    const struct parameter *parameters;
    enum routine_id routine;
    enum type type;
    bool cblas;
    uint8_t family;  /* an enum family */
    uint8_t passing; /* an index in abi_passings */
    /* Offsets in a frame of the dimensions, of which 1 to 3 are distinct. */
    uint16_t dimension[3];
};

/* BLAS has no arrays of integers, so a library of the other width can serve it. */
static inline bool signature_can_change_width(const struct signature *signature)
{
    return signature->family != FAMILY_LAPACK && signature->family != FAMILY_LINPACK;
}

/* The arguments that these values are, without a layout. */
static inline struct args signature_args(const struct signature *signature, const union arg *values,
                                         int int_bytes)
{
    return (struct args){
        values,          signature->position, signature->parameters,    signature->routine,
        signature->type, int_bytes,           .cblas = signature->cblas};
}

struct spelling {
    const char *prefix, *suffix;
    int int_bytes; /* 0: ask the provider */
    bool cblas, capitals;
};

/* One exported name. Indices, not pointers, so that loading the library relocates little. */
struct symbol {
    uint16_t signature, spelling;
};

struct binding;

extern const struct passing abi_passings[];
extern const struct signature abi_signatures[];
extern const int abi_signature_count;
extern const struct spelling abi_spellings[];
extern const int abi_spelling_count;
extern const struct symbol abi_symbols[];
extern const int abi_symbol_count;
extern const struct binding *_Atomic abi_bindings[]; /* a list for each symbol */

/* NULL if the interface lacks the routine, or the routine the type. */
static inline const struct signature *signature_find(enum routine_id routine, enum type type,
                                                     bool cblas)
{
    for (int i = 0; i < abi_signature_count; i++) {
        const struct signature *at = &abi_signatures[i];

        if (at->routine == routine && at->type == type && at->cblas == cblas)
            return at;
    }
    return NULL;
}
