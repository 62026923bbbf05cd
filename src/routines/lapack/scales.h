/* How far apart the scales of a device matrix's rows lie. LAPACK's reductions keep the small values
 * of a matrix that is graded from large to small, and cuSOLVER's fastest methods do not. */
#pragma once

#include "pipeline/job.h"

/* Sizes are estimates of a row's length, within a factor of about two. */
struct scales {
    double largest, smallest; /* of the rows that are not zero */
    int64_t zero_rows;
    int64_t small_rows; /* not zero, but over SCALES_GRADED times below the largest */
};

enum { SCALES_GRADED = 128 };

/* A few columns whose rows have the sizes of m's. They stay valid when m is overwritten. */
struct matrix scales_sample(struct job *job, struct matrix m);

struct scales scales_of_sample(struct job *job, struct matrix sample);
struct scales scales_of_rows(struct job *job, struct matrix m);

/* The permutation matrix P for which the rows of P m fall in size. */
struct matrix scales_sorter(struct job *job, struct matrix m);
