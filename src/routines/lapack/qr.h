/* Householder QR factorization on the device. */
#pragma once

#include "routines/lapack/reflect.h"
#include "routines/verify/result.h"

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

/* Parts of geqrf, orgqr and ormqr, for the routines that keep their reflectors otherwise. */
enum status qr_factor_decode(const struct args *in, struct call *call);
enum status qr_apply_decode(const struct args *in, struct call *call);

/* orgqr, from and to views of the caller's memory. */
void qr_form_host(struct job *job, struct matrix host_v, struct matrix host_tau,
                  struct matrix host_q);

/* Multiplies the caller's c as `side` and `transa` say, and ends the call. */
void qr_apply(struct job *job, const struct args *in, struct reflectors q);

/* On the host. */
bool qr_factors_hold(const struct result *result, struct matrix tau);
bool qr_form_holds(const struct result *result, struct factor q);
bool qr_product_holds(const struct result *result, struct matrix tau);
struct scalar qr_unitary_tau(struct matrix v, int64_t j);
