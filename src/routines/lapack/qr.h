/* Householder QR factorization on the device. */
#pragma once

#include "routines/lapack/reflect.h"

/* Overwrites `a` as geqrf does, so the result's `v` holds R too. */
struct reflectors qr_factor(struct job *job, struct matrix a);

/* Makes a matrix that is not wide square: factors it, unless it is square already. */
struct reflectors qr_reduce(struct job *job, struct matrix a);

/* R of such a matrix, with the zeros below its diagonal. */
struct matrix qr_square(struct job *job, struct reflectors qr);

/* The adjoint of a wide matrix, or any other itself. */
static inline struct matrix qr_tall(struct matrix a)
{
    return a.rows < a.cols ? matrix_adjoint(a) : a;
}
