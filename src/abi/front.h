/* The CPU libraries that this one stands in front of. A program that takes its routines from a
 * handle leaves no relocation to show which BLAS it meant, so whoever hands them out says so. */
#pragma once

#include <stdbool.h>

/* Exported, for libliftblas_full.so and liftblas.jl. `library` is from dlopen, and must stay open.
 * The latest library that has a name serves it. */
void liftblas_front(void *library);

/* The definition in those libraries, or NULL. */
void *front_find(const char *name);

/* Whether two definitions of a name take integers of one width. */
bool front_agrees(const char *name, const void *front, const void *other);
