/* Which definition of a name a caller would have reached without this library.
 *
 * RTLD_NEXT alone fails, since Python and R load their BLAS with RTLD_LOCAL. The return address
 * alone fails too: after a tail call it lies in an object that links no BLAS. */
#pragma once

#include "abi/objects.h"

/* The return addresses that get one answer. */
struct callers {
    uintptr_t begin, end;
    struct identity object;
};

static inline bool callers_include(const struct callers *callers, const void *address)
{
    return (uintptr_t)address >= callers->begin && (uintptr_t)address < callers->end &&
           (!callers->object.path || object_still_at(callers->object, address));
}

struct lookup {
    void *target;   /* NULL if the process has none */
    bool ambiguous; /* it could as well have been another library's */
    struct callers callers;
};

struct lookup lookup_for_caller(const char *name, const void *caller);

/* dlsym, but never this library's own definition. */
void *lookup_in(void *handle, const char *name);

/* For load time. */
void lookup_note_startup(void);
