/* One sign, or complex phase, for an eigenvector or singular vector, whichever side computed it:
 * the sum of its components, with fixed positive weights, is real and positive.
 *
 * The weights are random, so no symmetry of a vector makes that sum vanish. The largest component
 * would not do: in a symmetric or antisymmetric vector, rounding decides which of two that is. */
#pragma once

#include "pipeline/job.h"

/* The weights, one after the other. `state` starts as 1. */
static inline double signs_next_weight(uint64_t *state)
{
    return (double)(int64_t)((random_next(state) >> 40) + 1) * 0x1p-24;
}

/* Gives the columns of `v` their signs. The first `shared` columns of `partner` follow those of v,
 * as singular vectors must, and its others get their own. `partner` may be empty. */
void signs_fix_on_host(struct matrix v, struct matrix partner, int64_t shared);

/* The same for storage views on the device. */
void signs_fix(struct job *job, struct matrix v, struct matrix partner, int64_t shared);
