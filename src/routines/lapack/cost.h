/* The cost of a LAPACK routine, as a sum of steps. */
#pragma once

#include "routines/routine.h"

enum step {
    STEP_LU,
    STEP_CHOLESKY,
    STEP_SOLVE, /* with a triangle */
    STEP_INVERT,
    STEP_QR,
    STEP_REFLECT, /* orgqr, ormqr */
    STEP_TRIDIAGONAL,
    STEP_SYMMETRIC_VECTORS,
    STEP_BIDIAGONAL,
    STEP_SINGULAR_VECTORS,
    STEP_ROTATIONS, /* the CPU's QR iteration on vectors, in syev and gesvd */
    STEP_SCHUR,
    STEP_SCHUR_VECTORS,
    STEP_COUNT
};

/* Starts the account of a call that moves these many bytes. */
void cost_start(struct cost *cost, double bytes_up, double bytes_down);

/* Adds a step of `fmas` multiply-adds that works through the columns or rows of `a`. */
void cost_add(struct cost *cost, enum step step, struct matrix a, double fmas);

/* The multiply-adds of the LU factorization of `a`. QR takes twice as many. */
double cost_elimination(struct matrix a);

/* Adds the product of `vectors` vectors with the reflectors that lie in `a`. */
void cost_add_reflections(struct cost *cost, struct matrix a, int64_t vectors);

/* Adds the SVD of `a`, for which Q of its QR factorization meets `reflected` vectors. */
void cost_add_svd(struct cost *cost, struct matrix a, int64_t reflected, bool vectors);

static inline double cost_cube(int64_t n)
{
    return (double)n * (double)n * (double)n;
}
