/* The CPU libraries that calls are forwarded to: what each is like, and which to use when the
 * program's own is overridden or missing. */
#pragma once

#include "abi/symbol.h"
#include "model/model.h"

/* Whether `target`, which defines this routine in this spelling, is sure to mean what BLAS,
 * LAPACK or R means by it. Calls nothing in the library, and leaves it free to be unloaded. */
bool provider_is_standard(const void *target, const struct signature *signature,
                          const struct spelling *spelling);

/* Likewise, whether the file that holds this address is a LAPACK. */
bool provider_is_lapack(const void *address, enum type type, const struct spelling *spelling);

/* 4 or 8, or 0 if the library does not tell. This calls into it, which fixes MKL's interface
 * layer, so it must wait for the program's first call. */
int provider_int_bytes(void *library);

struct cpu_library provider_describe(void *library, const struct spelling *spelling);

/* Returns why the library at `path` cannot serve as cpu_blas, or else NULL, with it opened. */
const char *provider_open(const char *path, void **library);

/* The `cpu_blas` setting's library, or NULL. Warns once if it is unfit. */
void *provider_configured(void);

/* `name` from the system's OpenBLAS, or else its plain BLAS or LAPACK. `int_bytes` may be 0. */
void *provider_find_in_system(const char *name, int int_bytes);
