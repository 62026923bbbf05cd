#pragma once

#include <link.h>

/* dl_iterate_phdr, made safe beside a fork: glibc does not reset that function's lock in a child,
 * which would hang at its first BLAS call. */
int loaded_walk(int (*visit)(struct dl_phdr_info *object, size_t size, void *context),
                void *context);
