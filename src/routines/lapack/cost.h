/* Operation counts that several LAPACK routines share. */
#pragma once

#include "routines/routine.h"

/* The multiply-adds of the LU factorization of `a`. QR takes twice as many. */
double cost_elimination(struct matrix a);

/* Adds the product of `vectors` vectors with the reflectors that lie in `a`. */
void cost_add_reflections(struct cost *cost, enum phase_kind kind, struct matrix a,
                          int64_t vectors);

/* Adds the SVD of `a`, for which Q of its QR factorization meets `reflected` vectors. */
void cost_add_svd(struct cost *cost, struct matrix a, int64_t reflected, bool vectors);

/* Notes what the SVD of `a` holds on a card: the matrix, and a square's copy and vectors. */
void cost_svd_needs(struct call *call, struct matrix a);

static inline double cost_cube(int64_t n)
{
    return (double)n * (double)n * (double)n;
}
