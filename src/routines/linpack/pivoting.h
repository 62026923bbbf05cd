/* R's limited pivoting. The columns are taken in turn. One that keeps less than `tolerance` of its
 * length beside the columns kept before it moves to the end. Once as many are kept as there are
 * rows, the others stay where they are.
 *
 * A card cannot stop at each column. So it factors the columns in a guessed order, and the
 * triangle either confirms that guess or gives a better one. */
#pragma once

#include "pipeline/job.h"

struct pivoting {
    struct matrix a; /* the caller's */
    double tolerance;
    int64_t *order; /* the column of `a` in each place */
    int64_t front;  /* how many columns have not moved to the end */
};

/* The first guess is that no column moves. The order is in the job's host memory. */
struct pivoting pivoting_begin(struct job *job, struct matrix a, double tolerance);

/* `r` is the factor of the columns in the guessed order, on the host. Returns whether the guess was
 * right. If not, the next is right for at least one more column. Gives STATUS_INFO if rounding may
 * make R decide otherwise, and STATUS_RANGE for a column whose squares are unsafe. */
bool pivoting_confirm(struct job *job, struct pivoting *pivoting, struct matrix r);

static inline int64_t pivoting_rank(const struct pivoting *pivoting)
{
    return min_int(pivoting->front, pivoting->a.rows);
}
