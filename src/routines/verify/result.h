/* What a right result of each routine satisfies. The checks read the caller's memory, and write
 * none of it. */
#pragma once

#include "routines/routine.h"
#include "routines/verify/probe.h"

/* An argument that a call both reads and writes: the caller's memory, and a copy from before. */
struct operand {
    struct matrix now, before;
};

struct result {
    const struct args *in;
    struct operand a, b; /* b stands for c too; `before` is `now` if the call cannot change it */
    struct probe probe;
};

/* `cpu` may be asked to solve for one column. */
bool result_level3_holds(const struct result *result, const struct blas *call,
                         const struct blas_sink *cpu);

/* Sets `now` of both operands of a LAPACK call. Returns whether the routine may write to a. */
bool result_lapack_operands(struct result *result);

/* The job gives host memory. If it fails, the answer means nothing. */
bool result_lapack_holds(const struct result *result, struct job *job);

/* The parts of result_lapack_holds. */
bool result_is_cholesky(const struct probe *probe, struct operand a);
bool result_has_singular_values(const struct result *result);
bool result_svd_holds(const struct result *result);
bool result_hermitian_holds(const struct result *result);
bool result_general_holds(const struct result *result, struct job *job);
