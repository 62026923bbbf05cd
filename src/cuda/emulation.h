/* cuBLAS's FP64 products in fixed point on the INT8 units, from CUDA 13.0 Update 2. The rules of
 * cuda.h apply.
 *
 * cuBLAS looks at the factors on the card, and takes as many bits as FP64's accuracy needs. If that
 * is too many, or if it finds NaN or Inf, it multiplies natively instead. */
#pragma once

#include "cuda/cuda.h"

/* What can be said after cuda_start, before cuBLAS is loaded. */
bool emulation_is_possible(const struct cuda_card *card);

/* Whether the environment lets every handle emulate this precision, so that none is native. */
bool emulation_is_imposed(enum type type);

/* As cuda_blas_open, for a handle that emulates whenever it can. STATUS_OPTION if the cuBLAS that
 * is loaded has no emulation. */
enum status emulation_open(struct cuda_stream *stream, struct cuda_blas **blas);

int64_t emulation_workspace_bytes(enum type type, int64_t rows, int64_t cols, int64_t depth);

/* Queues a gemm on device views, whose c is not transposed. The workspace is aligned to 256 bytes.
 * `bits` is NULL, or pinned memory that is in use until the stream has come past this gemm. */
enum status emulation_run(struct cuda_blas *blas, struct cuda_stream *stream,
                          const struct blas *gemm, char *workspace, int *bits);

/* Whether the gemm that gave these bits was native after all. */
bool emulation_fell_back(int bits);
