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

enum { BALANCE_ROW_BYTES = 4 * 8 + 1 };

/* Fills in all but `a`, in `room` of that many bytes a row. Gives STATUS_SLOWER if the core is so
 * small that the CPU has little to do, and STATUS_RANGE if it is not finite or needs extreme
 * factors. */
enum status balance_find(struct balance *balance, void *room);

/* The balanced matrix on the host: `a` itself if nothing changes. */
struct matrix balance_apply(struct job *job, const struct balance *balance);
