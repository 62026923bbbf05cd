/* Shared by the planners of this folder. Each plans one schedule: a range of c's columns. */
#pragma once

#include "base/blocks.h"
#include "pipeline/builder.h"

struct planner {
    struct builder builder;
    struct card_traits traits;
    struct blas_sink sink; /* into the builder */
    int64_t max_edge;      /* of a block that the card holds */
    int64_t align;         /* steps within such a block are multiples of it */
    int64_t depth_align;   /* and along the inner dimension, of this */
    bool fine;             /* `tile` asks for many small steps, whatever they cost */
    bool grows;            /* a triangular c is computed from its short columns to its long ones */
};

/* Below this edge, blocks are not worth planning: the call stays on the CPU. */
enum { PLANNER_MIN_EDGE = 16 };

/* The edge that cuts `size` into equal parts of at most `limit`, rounded up where that fits. */
static inline int64_t planner_even_edge(const struct planner *planner, int64_t size, int64_t limit)
{
    int64_t edge = div_up(size, div_up(size, limit));

    return min_int(round_up(edge, planner->align), min_int(limit, size));
}

bool product_plan(struct planner *planner, const struct blas *call, struct range cols);
bool triangular_plan(struct planner *planner, const struct blas *call, struct range cols);

/* Plans a held chunk of a product. `must_wait`: nothing hides the sending of its left factor. */
void chunk_plan(struct planner *planner, const struct blas *call, struct block chunk,
                bool must_wait);

/* Adds all terms of a gemm to its c, which the card holds, `depth` of them at a time. */
void product_accumulate(struct planner *planner, const struct blas *call, int64_t depth);
