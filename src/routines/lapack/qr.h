/* Householder QR factorization on the device. */
#pragma once

#include "pipeline/job.h"

/* As geqrf leaves them. With no tau, Q is the identity and `factors` is a full square R. */
struct qr {
    struct matrix factors, tau;
};

/* Overwrites `a`. */
struct qr qr_factor(struct job *job, struct matrix a);

/* Makes a matrix that is not wide square: factors it, unless it is square already. */
struct qr qr_reduce(struct job *job, struct matrix a);

/* R of a matrix that is not wide: as a triangle in place, and as a full square matrix. */
struct matrix qr_triangle(struct qr qr);
struct matrix qr_square(struct job *job, struct qr qr);

/* c = Q c for 'N', c = Q' c for 'C'. */
void qr_apply(struct job *job, struct qr qr, char trans, struct matrix c);

/* The adjoint of a wide matrix, or any other itself. */
static inline struct matrix qr_tall(struct matrix a)
{
    return a.rows < a.cols ? matrix_adjoint(a) : a;
}
