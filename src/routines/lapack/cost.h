/* Operation counts that several LAPACK routines share. */
#pragma once

#include "routines/routine.h"

/* Adds the LU factorization of `a`, or one by reflectors, which takes twice the work. */
void cost_add_elimination(struct cost *cost, enum phase_kind kind, struct matrix a);

/* Adds the product of `vectors` vectors with the reflectors that lie in `a`. */
void cost_add_reflections(struct cost *cost, enum phase_kind kind, struct matrix a,
                          int64_t vectors);

/* Adds the QR or LQ factorization that makes `a` square, whose Q meets `reflected` vectors. */
void cost_add_reduction(struct cost *cost, struct matrix a, int64_t reflected);

/* Adds the SVD of `a`, after such a reduction. */
void cost_add_svd(struct cost *cost, struct matrix a, int64_t reflected, bool vectors);

/* Notes what the SVD of `a` holds on a card: the matrix, and a square's copy and vectors. */
void cost_svd_needs(struct call *call, struct matrix a);
