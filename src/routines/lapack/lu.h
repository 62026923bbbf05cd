/* LU factorization with row pivoting, on the device. */
#pragma once

#include "pipeline/job.h"
#include "routines/args.h"

struct lu {
    struct matrix factors;
    /* LAPACK's row numbers as 64-bit integers, in a vector of doubles: transfers only move bits. */
    struct matrix pivots;
    const int64_t *host_pivots;
};

/* Overwrites `a`. Gives STATUS_RANGE unless it is finite, and STATUS_INFO for a zero pivot. */
struct lu lu_factor(struct job *job, struct matrix a);

/* Whether getrf can have made the caller's n pivots. Others could reach outside the matrix. */
bool lu_pivots_are_valid(const struct args *in);

/* The adjoint of the inverse X. It is found this way round so that X A - I is small, as getri's. */
struct matrix lu_inverse_adjoint(struct job *job, struct lu lu);
