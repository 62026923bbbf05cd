/* An estimate of the 1-norm of an inverse, from a few solves on the device. */
#pragma once

#include "pipeline/job.h"

/* Returns inverse(A) x, or the same with A's adjoint. It may overwrite x. */
typedef struct matrix inverse_solver(struct job *job, const void *factors, bool adjoint,
                                     struct matrix x);

/* `witness` is a host vector, and gets the product whose norm is the estimate. */
double inverse_norm(struct job *job, inverse_solver *solve, const void *factors,
                    struct matrix witness);
