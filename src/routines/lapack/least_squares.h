/* What the solvers of least squares problems share. */
#pragma once

#include "pipeline/job.h"
#include "routines/verify/result.h"

/* The device's copy of b, with zeros below the `given` rows. Gives STATUS_RANGE where LAPACK would
 * rescale it. */
struct matrix least_squares_upload_sides(struct job *job, struct matrix b, struct matrix given);

/* Whether rounding decides on which side of the rank's threshold this share of the norm falls. The
 * rank, and with it the whole solution, might then differ from the CPU's. */
bool least_squares_is_borderline(enum type type, double share, double threshold);

/* On the host: whether the solution is right for `matrix`, less a part of the size `dropped`. */
bool least_squares_holds(const struct result *result, struct matrix matrix, int64_t rank,
                         double dropped);
