/* What R's LINPACK routines make of right sides y, given a QR factorization of some rank. */
#pragma once

#include "routines/lapack/reflect.h"
#include "routines/verify/result.h"

/* An m x cols array, which has no leading dimension of its own unless it is `a` with an `lda`. */
struct matrix linpack_matrix(const struct args *in, enum arg_name name, int64_t cols);

/* LINPACK makes no reflector for the last row. */
static inline int64_t linpack_reflectors(struct matrix a, int64_t rank)
{
    return min_int(rank, a.rows - 1);
}

static inline enum status linpack_unless_one_row(struct matrix a)
{
    return a.rows == 1 ? STATUS_SMALL : STATUS_OK;
}

/* The Q of that rank, as it lies in the caller's memory. */
struct factor linpack_q(const struct args *in, int64_t rank);

/* These serve whichever results the routine has, and do nothing if it has no y. */

/* Declares OPERAND_B and the phase. Returns the bytes on the card, with room for reflecting. */
double sides_decode(struct call *call);

/* STATUS_OPTION if a result overlaps y. */
enum status sides_glance(const struct call *call);

/* Commits the results. `r` has the rank as its order, and is read only for coefficients. */
void sides_run(struct job *job, const struct args *in, struct reflectors q, struct matrix r);

bool sides_check(const struct result *result, int64_t rank);
