/* QR factorization with column pivoting, on the device. */
#pragma once

#include "routines/lapack/order.h"
#include "routines/lapack/reflect.h"

struct pivoted_qr {
    struct reflectors q; /* whose `v` holds R too */
    struct order order;
};

/* Declares `a` and `jpvt`, adds the cost of factoring it, and notes what that holds on a card. */
enum status pivoted_qr_declare(struct call *call, struct matrix a);

/* Overwrites `a` as geqp3 does. The columns that the caller's `jpvt` marks come first. */
struct pivoted_qr pivoted_qr_factor(struct job *job, const struct args *in, struct matrix a);

/* Frees all columns of an example. */
void pivoted_qr_example(const struct call *call);
