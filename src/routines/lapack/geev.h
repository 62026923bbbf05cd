/* What the general eigenproblem shares with that of a pair of matrices. */
#pragma once

#include "pipeline/job.h"
#include "routines/identity.h"
#include "routines/lapack/spectrum.h"
#include "routines/routine.h"

/* Up to this size (hseqr's NMIN) LAPACK gives the same bits whatever else is asked for, and its
 * own tests rely on that. So whether the GPU's answer stands must not depend on the options. */
enum { GEEV_SAME_BITS_SIZE = 75 };

/* The caller's arrays. Vectors that are not wanted are empty. */
struct spectrum geev_destination(const struct args *in);

/* The vectors are those of the device's matrix `b`, and of any length. All is on the host. */
struct spectrum geev_decompose(struct job *job, struct matrix b, bool left, bool right);

/* The matrix and the values as they meet the vectors of one side. */
struct factor geev_from_side(struct matrix a, enum side side);
struct factor geev_diagonal(const struct spectrum *spectrum, enum side side);

void geev_normalize(const struct call *call);
