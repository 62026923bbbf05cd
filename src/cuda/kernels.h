/* The library's own kernels, which symmetrize.h, elementwise/task.h and split.h describe. */
#pragma once

#include "cuda/cuda.h"

struct task;

enum kernel { KERNEL_SYMMETRIZE, KERNEL_ELEMENTWISE, KERNEL_SPLIT, KERNEL_COUNT };

/* Those of one context. It starts as zero. */
struct cuda_kernels {
    bool tried;
    struct cuda_kernel *at[KERNEL_COUNT];
};

/* Loads them into the current context, once there is room, and says whether one is there. A driver
 * older than the compiler refuses them. */
bool kernels_have(struct cuda_kernels *kernels, const struct cuda_card *card, enum kernel kernel);

/* `lower` is the columns of a lower triangle from the diagonal down. Writes their mirror image. */
enum status kernels_symmetrize(struct cuda_kernel *kernel, struct matrix lower, bool hermitian,
                               struct cuda_stream *stream);

enum status kernels_elementwise(struct cuda_kernel *kernel, struct task *task,
                                struct cuda_stream *stream);
