/* Tests an identity between device matrices in O(n^2), by multiplying both sides by a few fixed,
 * random vectors. Sizes are estimates of the Frobenius norm. A residual waits as job_finish does.
 */
#pragma once

#include "pipeline/job.h"
#include "routines/identity.h"

enum { RESIDUAL_PROBES = 4 };

/* That many check_probes, on the device. */
struct matrix residual_probes(struct job *job, enum type type, int64_t rows);

/* What stands for `a` on an identity's left once its matrix has been overwritten. */
struct factor residual_image(struct job *job, struct factor a, struct matrix probes);

double residual_size(struct job *job, struct term term, struct matrix probes);

/* |left - right| / max(|left|, scale); not finite if an element is not. The left is one product,
 * and the right one or two, all with a scalar of 1. Reflectors that are not unitary give
 * STATUS_INACCURATE. */
double residual_of(struct job *job, struct identity identity, struct matrix probes, double scale);

/* Gives STATUS_RANGE if the residual is not finite, and STATUS_INACCURATE if it is too large. */
void residual_check(struct job *job, double residual, double tolerance);

/* Whether u and v are unitary and u diag(values) v' is the square matrix `a`. No value is then
 * further off than the residual is large. */
bool residual_is_spectral(struct job *job, struct factor a, struct matrix u, struct matrix values,
                          struct matrix v);
