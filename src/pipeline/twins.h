/* Plans where the BF16 twins of a lane's factors lie, so that each block is split once. */
#pragma once

#include "pipeline/plan.h"

/* Twins fill their bay from the start, and when it is full they start over. Only the compute queue
 * touches it, so that needs no waiting. */
struct twins {
    int64_t capacity_bytes;      /* 0: the lane does not use the tensor cores */
    int64_t min_edge, min_depth; /* of a gemm that is worth splitting for */
    int64_t used_bytes;
    struct twin *at;
    int count, capacity;
};

/* cuBLAS's fast BF16 kernels need a multiple of 8 rows in c. These last rows of its storage should
 * be a gemm of their own. */
int64_t twins_odd_rows(const struct twins *twins, const struct blas *call);

/* Gives `step` its runs, if `call`, the same kernel on host views, can use the tensor cores. A
 * block that serves as a factor must have the same values each time that it does. */
void twins_plan(struct twins *twins, struct lane *lane, const struct blas *call, struct step *step);
