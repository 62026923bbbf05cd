/* The singular value decomposition of a square matrix, on the device. */
#pragma once

#include "pipeline/job.h"
#include "routines/verify/result.h"

/* a = u diag(values) v' */
struct svd {
    struct matrix values; /* real and descending, on the host */
    struct matrix u, v;   /* storage views */
};

/* `a` is a tall matrix's R, or the matrix itself, and `sample` that matrix's scales_sample. Without
 * `vectors`, u and v are not to be read. */
struct svd svd_square(struct job *job, struct matrix a, struct matrix sample, bool vectors);

/* On the host: whether `values` descend and keep the norm of the call's matrix. */
bool svd_values_hold(const struct result *result, struct matrix values);
