/* What all of LAPACK's routines have in common: argument checks, workspaces and info. */
#pragma once

#include "base/arith.h"
#include "routines/method.h"
#include "routines/verify/result.h"

/* Up to order 10 programs rely on what LAPACK happens to do: its signs, its order, and that it
 * destroys A. The tests of Octave and SciPy do. So such eigenproblems and SVDs stay on the CPU. */
static inline enum status contract_unless_tiny(int64_t order)
{
    return order <= 10 ? STATUS_SMALL : STATUS_OK;
}

/* The least that the reference routine accepts. Doubles, since the sizes are not yet checked. An
 * rwork or iwork of zero means that the routine does not report that size. */
struct workspace {
    double work, rwork, iwork;
};

/* The verdict on a call whose operands have been declared. */
enum status contract_screen(const struct call *call, struct workspace least);

/* Notes the bytes that a job holds on its card, and its largest cuSOLVER call, which is on `a`. */
void contract_needs(struct call *call, double bytes, enum solver_op op, struct matrix a);

/* Of the rectangle around a view. A double, since a call may be too large for any memory. */
static inline double contract_whole_bytes(struct matrix m)
{
    return matrix_bytes(matrix_shaped(m, SHAPE_FULL));
}

/* If the job is good, sets info and the first element of each workspace. */
void contract_succeed(const struct job *job, const struct args *in, struct workspace least);

/* The n x n matrix of this name; only the triangle, if the routine has a `uplo`. */
struct matrix contract_square(const struct args *in, enum arg_name name);

/* The n x nrhs matrix b, which is empty if the routine lacks it. */
struct matrix contract_right_sides(const struct args *in);

static inline struct matrix contract_vector(const struct args *in, enum arg_name name,
                                            enum type type, int64_t length)
{
    return matrix_make(type, arg_pointer(in, name), length, 1, max_int(length, 1));
}

/* Copies a vector from the host's memory to the caller's. */
void contract_write_vector(const struct args *in, enum arg_name name, struct matrix host);

/* LAPACK takes another path, with another workspace, once m reaches floor(n over / under). */
static inline bool contract_is_tall(double m, double n, double over, double under)
{
    return (m + 1) * under > n * over;
}
