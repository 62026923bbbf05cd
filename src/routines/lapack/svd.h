/* The singular value decomposition of a square matrix, on the device. */
#pragma once

#include "pipeline/job.h"

/* a = u diag(values) v' */
struct svd {
    struct matrix values; /* real and descending, on the host */
    struct matrix u;      /* a storage view */
    struct matrix v;
};

/* May overwrite `a`. Without `vectors`, u and v are not to be read. */
struct svd svd_square(struct job *job, struct matrix a, bool vectors);
