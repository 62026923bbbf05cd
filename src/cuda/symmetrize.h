/* The kernel that completes a symmetric or Hermitian matrix from its triangle. */
#pragma once

#include <stdint.h>

#include "base/kernel_function.h"

/* A block of threads takes one square tile. */
enum { SYMMETRIZE_TILE = 32, SYMMETRIZE_THREADS = 256 };

/* Sets x(j, i) from x(i, j) for j < cols and j <= i < rows. Elements are made of 32-bit words, so
 * one kernel moves every type. */
struct symmetrize_job {
    uint32_t *x;
    int64_t row_step, col_step; /* in elements */
    int rows, cols, words;
    int hermitian;
};

KERNEL_FUNCTION uint32_t *symmetrize_at(const struct symmetrize_job *job, int i, int j, int word)
{
    return job->x + (i * job->row_step + j * job->col_step) * job->words + word;
}

/* The imaginary part is the second half of the words, and its sign is the last bit of all. */
KERNEL_FUNCTION uint32_t symmetrize_image(const struct symmetrize_job *job, uint32_t value,
                                          int word, int on_diagonal)
{
    if (!job->hermitian || word < job->words / 2)
        return value;
    if (on_diagonal)
        return 0;
    return word == job->words - 1 ? value ^ 0x80000000 : value;
}
