/* Balancing of a square host matrix as gebal does it, but without writing to the matrix. */
#pragma once

#include "pipeline/job.h"

/* The balanced matrix is b(i, j) = a(order[i], order[j]) scale[j] / scale[i]. It is triangular
 * outside the rows and columns of `core`, and only those are scaled, by powers of two. */
struct balance {
    struct matrix a;
    struct range core;
    int64_t *order;
    double *scale;
    int64_t *swaps; /* outside the core: the place that this one was exchanged with */
};

/* Gives STATUS_SLOWER if the core is so small that the CPU has little to do, and STATUS_RANGE if
 * it is not finite or needs extreme factors. */
struct balance balance_find(struct job *job, struct matrix a);

/* The balanced matrix on the host: `a` itself if nothing changes. */
struct matrix balance_apply(struct job *job, const struct balance *balance);
