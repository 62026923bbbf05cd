/* The `verify` setting: keeps what a call will overwrite, checks the result, and takes it back if
 * it is wrong. */
#pragma once

#include "routines/verify/result.h"

/* Before a Level 3 call. After STATUS_OK the caller must call verify_end. */
enum status verify_begin(struct result *result, const struct args *in, const struct blas *call);

/* If the call `is_done`, checks it. False after a mismatch: a warning is out, and the caller's
 * inputs are as they were. */
bool verify_end(struct result *result, const struct blas *call, bool is_done,
                const struct blas_sink *cpu);

/* Runs a LAPACK call. A mismatch fails the job with STATUS_MISMATCH. */
void verify_run(struct job *job, const struct family *family, const struct args *in);
