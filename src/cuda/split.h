/* The arithmetic of the BF16 split, in C that the kernel and host code both compile.
 *
 * A float is exactly p0 + p1 + p2, three BF16 pieces of falling size. Of the nine products of two
 * floats' pieces, six reach the result's last bit. The split of a factor lays the pieces out so
 * that one BF16 gemm sums those six, the smallest first: the tensor cores' adder truncates, and
 * would lose small terms that came after large ones.
 *
 * A complex product is a real one of twice the depth: an element of the right factor becomes
 * (re, im), and one of the left becomes the two rows (re, -im) and (im, re). */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/kernel_function.h"

/* A block of threads takes one square tile. */
enum { SPLIT_TERMS = 6, SPLIT_TILE = 64, SPLIT_THREADS = 256 };

/* The real matrix x(row, k) goes to split[(row * SPLIT_TERMS + term) * padded_depth + k]. */
struct split_job {
    const float *source;
    uint16_t *split;
    volatile int *unfit;      /* set if any tile must not take this path */
    int64_t row_step, k_step; /* of the source, in floats */
    int rows, depth;          /* of x */
    int padded_depth;         /* a multiple of SPLIT_TILE */
    int is_left, is_complex, conj;
};

KERNEL_FUNCTION float split_element(const struct split_job *job, int row, int k)
{
    if (row >= job->rows || k >= job->depth)
        return 0;
    if (!job->is_complex)
        return job->source[row * job->row_step + k * job->k_step];

    int second_row = job->is_left & row, imaginary = (k & 1) ^ second_row;
    float value =
        job->source[(row >> job->is_left) * job->row_step + k / 2 * job->k_step + imaginary];
    return imaginary && job->conj != (job->is_left && !second_row) ? -value : value;
}

KERNEL_FUNCTION uint32_t split_magnitude(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits & 0x7fffffff;
}

/* Between 2^-50 and 2^50 no product of pieces that matters overflows or underflows. */
KERNEL_FUNCTION int split_out_of_range(uint32_t magnitude)
{
    return magnitude != 0 && (magnitude < (127U - 50) << 23 || magnitude > (127U + 50) << 23);
}

KERNEL_FUNCTION int split_negligible(uint32_t magnitude, uint32_t largest)
{
    return magnitude == 0 || magnitude + (24U << 23) < largest;
}

/* A sum of few terms has an error of about one rounding in FP32, which the tensor cores cannot
 * match. So a tile in which most elements count for nothing is unfit. */
KERNEL_FUNCTION int split_too_sparse(int negligible, int elements)
{
    return elements >= 256 && 8 * negligible > 5 * elements;
}

/* Each piece is the rest so far, rounded to nearest even. */
KERNEL_FUNCTION void split_pieces(float value, uint16_t pieces[3])
{
    for (int i = 0; i < 3; i++) {
        uint32_t bits;
        float piece;

        memcpy(&bits, &value, sizeof bits);
        bits = (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
        memcpy(&piece, &bits, sizeof piece);
        pieces[i] = (uint16_t)(bits >> 16);
        value -= piece;
    }
}

/* Left pieces 0 1 2 0 1 0 meet right pieces 2 1 0 1 0 0. */
KERNEL_FUNCTION int split_piece_of_term(int is_left, int term)
{
    return (is_left ? 0x010210 : 0x001012) >> 4 * term & 3;
}
