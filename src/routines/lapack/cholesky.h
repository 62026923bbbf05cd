/* Cholesky factorization on the device. */
#pragma once

#include "pipeline/job.h"
#include "routines/verify/result.h"

/* Programs try potrf to find out whether a matrix is positive definite. Gives STATUS_INFO if the
 * diagonal or the first few rows of this triangle say no, which the CPU finds out at once. */
enum status cholesky_glance(struct matrix host);

/* The lower factor of the Hermitian matrix whose triangle `a` is; `a` is a copy of `host`, and may
 * be overwritten. Gives STATUS_INFO unless the matrix is positive definite by more than rounding
 * noise. */
struct matrix cholesky_factor(struct job *job, struct matrix a, struct matrix host);

/* b = inverse(l l') b */
void cholesky_solve(struct job *job, struct matrix l, struct matrix b);

/* Writes the lower factor to a triangle of the caller's, as the upper factor if that is upper. */
void cholesky_commit(struct job *job, struct matrix l, struct matrix host);

/* Adds the phase of factoring this triangle, and notes what its job holds with `more_bytes`. */
void cholesky_count(struct call *call, struct matrix host, double more_bytes);

/* On the host: whether a triangle has become its factor. */
bool cholesky_holds(const struct probe *probe, struct versions a);
