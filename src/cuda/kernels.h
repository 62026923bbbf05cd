/* The library's own kernels, which symmetrize.h and split.h describe. */
#pragma once

#include "cuda/cuda.h"

/* Those of one context. It starts as zero, and a kernel that cannot be had stays NULL. */
struct cuda_kernels {
    bool tried;
    struct cuda_kernel *symmetrize, *split;
};

/* Loads them into the current context, once. A driver older than the compiler refuses. */
const struct cuda_kernels *kernels_load(const struct cuda_card *card, struct cuda_kernels *kernels);

/* `lower` is the columns of a lower triangle from the diagonal down. Writes their mirror image. */
enum status kernels_symmetrize(struct cuda_kernel *kernel, struct matrix lower, bool hermitian,
                               struct cuda_stream *stream);

/* A factor is given with the inner dimension as its columns, so the right one transposed. This is
 * the size of one of its rows in the split. */
int64_t kernels_split_row_bytes(struct matrix factor, bool is_left);

/* `unfit` is pinned, and is set if the factor holds values that must take the plain path. */
enum status kernels_split(struct cuda_kernel *kernel, struct matrix factor, bool is_left,
                          void *split, int *unfit, struct cuda_stream *stream);

/* Runs a gemm from the splits of its factors. alpha and beta are real, and c is a storage view. */
enum status kernels_multiply_splits(struct cuda_blas *blas, const struct blas *call,
                                    const void *left, const void *right);
