/* Which definition of a name a caller would have reached without this library.
 *
 * RTLD_NEXT alone fails, since Python and R load their BLAS with RTLD_LOCAL. The return address
 * alone fails too: after a tail call it lies in an object that links no BLAS. */
#pragma once

#include "abi/objects.h"

/* The return addresses that get one answer. */
struct callers {
    uintptr_t begin, end;
    struct object_id object;
};

struct lookup {
    void *target;           /* NULL if the process has none */
    bool ambiguous;         /* it could as well have been another library's */
    bool borrowed;          /* the importer does not depend on the library that has it */
    struct callers callers; /* without their object_id */
};

/* A call of an exported name, and its return address. */
struct site {
    const char *name;
    const void *caller;
};

/* What the call would have reached if it had asked for `name`, which need not be the site's. */
struct lookup lookup_for_site(struct site site, const char *name);

/* Whether dlopen brought the object at this address, so that it may go again. If so, and if
 * `id` is not NULL, fills that in. */
bool lookup_is_plugin(const void *address, struct object_id *id);

/* All addresses of the object that holds this one, if there is such an object. */
struct callers lookup_callers_in(const void *address);

/* For load time. */
void lookup_note_startup(void);
