/* The `verify` setting: keeps what a call will overwrite, checks the result, and takes it back if
 * it is wrong. */
#pragma once

#include "routines/verify/result.h"

/* After STATUS_OK the caller must call verify_end. */
enum status verify_begin(struct result *result, const struct call *call,
                         const struct blas_sink *cpu);

/* If the call `is_done`, checks it. False after a mismatch: a warning is out, and the caller's
 * inputs are as they were. */
bool verify_end(struct result *result, bool is_done);
