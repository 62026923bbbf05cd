/* The eigenvalues and eigenvectors of a Hermitian matrix, on the device. */
#pragma once

#include "routines/lapack/tridiagonal.h"

/* How the CPU library would go about it. A badly scaled matrix is treated the same way, and so
 * keeps the same digits. */
struct eigen_request {
    const struct args *in;
    enum shape
        uplo; /* LAPACK reduces a lower triangle from the top, and an upper from the bottom */
    enum tridiagonal_method method;
};

struct eigen {
    struct matrix values;  /* real and ascending, on the host */
    struct matrix vectors; /* not to be read if only the values were asked for */
};

static inline double eigen_value(struct matrix values, int64_t index)
{
    return matrix_load(values, index, 0).re;
}

/* `a` has both triangles. `room` is as large, and is overwritten. */
struct eigen eigen_decompose(struct job *job, struct eigen_request request, struct matrix a,
                             struct matrix room);
