/* The eigenproblem of a real tridiagonal matrix, by the caller's CPU library in double precision.
 */
#pragma once

#include "pipeline/job.h"
#include "routines/args.h"

/* What the caller's routine would use: sterf, stedc, stemr or steqr. */
enum tridiagonal_method {
    TRIDIAGONAL_VALUES,
    TRIDIAGONAL_DIVIDE,
    TRIDIAGONAL_MRRR,
    TRIDIAGONAL_QR
};

struct tridiagonal {
    const struct args *in;
    enum tridiagonal_method method;
    struct matrix diagonal, beside; /* on the host */
    double spread;                  /* of the scales of the matrix that was reduced */
};

/* Returns the ascending eigenvalues in place of the diagonal, and fills the host matrix `z`, of any
 * type, with the vectors; the last comes first if `reversed`. */
struct matrix tridiagonal_solve(struct job *job, const struct tridiagonal *t, struct matrix z,
                                bool reversed);
