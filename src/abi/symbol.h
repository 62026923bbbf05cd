/* What the generated stubs know of themselves, and the one function that they all call. */
#pragma once

#include "routines/routine.h"

typedef void (*abi_function)(void);

/* One routine in one type and interface. */
struct signature {
    const struct family *family;
    /* Calls `target` with these values, typed as the interface has them. */
    void (*invoke)(abi_function target, const union arg *values);
    const uint8_t *position;
    enum routine_id routine;
    enum type type;
    bool cblas;
    /* Indices in a stub's values of the dimensions, of which 1 to 3 are distinct. */
    uint8_t dimension[3];
};

struct spelling {
    const char *prefix, *suffix;
    int int_bytes; /* 0: ask the provider */
    bool cblas;
};

/* One exported name. Indices, not pointers, so that loading the library relocates little. */
struct symbol {
    uint16_t signature, spelling;
};

struct binding;

extern const struct signature abi_signatures[];
extern const int abi_signature_count;
extern const struct spelling abi_spellings[];
extern const int abi_spelling_count;
extern const struct symbol abi_symbols[];
extern const int abi_symbol_count;
extern const struct binding *_Atomic abi_bindings[]; /* a list for each symbol */

void abi_call(int symbol, const union arg *values, const void *caller);
