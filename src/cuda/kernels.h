/* The library's own kernels: mirroring a triangle, and single-precision products on the tensor
 * cores by the split that split.h describes. */
#pragma once

#include "cuda/cuda.h"

struct cuda_kernels {
    struct cuda_kernel *mirror;
    struct cuda_kernel *split; /* NULL on a card without BF16 */
};

/* A factor is split, and summed, in runs of this many real terms. Within a run the tensor cores'
 * truncation grows with the length; between runs the sum is rounded to nearest. */
enum { TENSOR_RUN = 512 };

/* Loads them into the current context. A driver older than the compiler refuses. */
enum status kernels_load(const struct cuda_card *card, struct cuda_kernels *kernels);

/* `lower` is the columns of a lower triangle from the diagonal down. Writes their mirror image. */
enum status kernels_mirror(struct cuda_kernel *kernel, struct matrix lower, bool hermitian,
                           struct cuda_stream *stream);

/* A factor is given with the inner dimension as its columns, so the right one transposed. This is
 * the size of one of its rows in the twin. */
int64_t tensor_row_bytes(struct matrix factor, bool is_left);

/* `unfit` is pinned, and is set if the factor holds values that must take the plain path. */
enum status tensor_split(struct cuda_kernel *kernel, struct matrix factor, bool is_left, void *twin,
                         int *unfit, struct cuda_stream *stream);

/* Runs a gemm from the twins of its factors. alpha and beta are real, and c is a storage view. */
enum status tensor_multiply(struct cuda_blas *blas, const struct blas *call, const void *left,
                            const void *right);
