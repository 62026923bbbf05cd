/* Plans every routine but trmm and trsm, by cutting the call into chunks that the card can hold.
 * That is one chunk if it can hold everything. */
#include <float.h>

#include "routines/level3/planner.h"

/* The edges of a chunk. */
struct blocking {
    int64_t rows, cols, depth;
};

static double factor_bytes(const struct blas *call, int64_t edge, int64_t depth)
{
    return (blas_is_rank_2k(call->op) ? 2 : 1) * builder_block_bytes(call->c.type, edge, depth);
}

/* Whatever changes from one chunk to the next takes turns in two buffers, so that it can travel
 * while the other is in use. */
static void count_buffers(struct block all, struct blocking blocking, int buffers[ROLE_COUNT])
{
    bool deep = blocking.depth < range_size(all.inner);
    bool several = blocking.rows < range_size(all.rows) || blocking.cols < range_size(all.cols);

    buffers[ROLE_LEFT] = deep ? 2 : 1;
    buffers[ROLE_RIGHT] = deep || several ? 2 : 1;
    buffers[ROLE_OUT] = !deep && several ? 2 : 1;
}

static double memory_bytes(const struct blas *call, struct block all, struct blocking blocking)
{
    int buffers[ROLE_COUNT];

    count_buffers(all, blocking, buffers);
    if (blas_is_rank_update(call->op) && blocking.rows == range_size(all.rows))
        buffers[ROLE_RIGHT] = 0; /* the right factor is part of the left */
    return buffers[ROLE_LEFT] * factor_bytes(call, blocking.rows, blocking.depth) +
           buffers[ROLE_RIGHT] * factor_bytes(call, blocking.cols, blocking.depth) +
           buffers[ROLE_OUT] * builder_block_bytes(call->c.type, blocking.rows, blocking.cols);
}

/* Enough to rank blockings: thin products run slower, factors are sent again for each block, and
 * the operand with a single buffer stalls the card while it is exchanged. */
static double blocking_seconds(const struct planner *planner, const struct blas *call,
                               struct block all, struct blocking blocking)
{
    int64_t m = range_size(all.rows), n = range_size(all.cols), k = range_size(all.inner);
    bool deep = blocking.depth < k;
    double flops = type_fma_flops(call->c.type) * (double)m * (double)n * (double)k;
    double slowdown = 1 + 48.0 / (double)blocking.depth + 64.0 / (double)blocking.cols +
                      64.0 / (double)blocking.rows;
    double left = factor_bytes(call, m, k), out = builder_block_bytes(call->c.type, m, n);
    double moved = left * (double)(deep ? div_up(n, blocking.cols) : 1) +
                   factor_bytes(call, n, k) * (double)div_up(m, blocking.rows) + out;

    return max_real(slowdown * flops / planner->traits.flops,
                    moved / planner->traits.link_bytes_s) +
           (0.1 * moved + 0.5 * (deep ? out : left)) / planner->traits.link_bytes_s;
}

static bool fits(const struct planner *planner, const struct blas *call, struct block all,
                 struct blocking blocking)
{
    return memory_bytes(call, all, blocking) <= (double)planner->traits.memory_bytes;
}

/* The next smaller edge that cuts `size` evenly, or 0. */
static int64_t smaller_edge(const struct planner *planner, int64_t size, int64_t edge)
{
    return edge > PLANNER_MIN_EDGE ? planner_even_edge(planner, size, edge - edge / 8) : 0;
}

static bool choose_blocking(const struct planner *planner, const struct blas *call,
                            struct block all, struct blocking *best)
{
    int64_t m = range_size(all.rows), n = range_size(all.cols), k = range_size(all.inner);
    struct blocking largest = {planner_even_edge(planner, m, planner->max_edge),
                               planner_even_edge(planner, n, planner->max_edge),
                               planner_even_edge(planner, k, planner->max_edge)};
    double best_s = DBL_MAX;

    *best = largest;
    if (fits(planner, call, all, largest))
        return true;
    for (int64_t rows = largest.rows; rows > 0; rows = smaller_edge(planner, m, rows)) {
        /* symm's chunks are square, so that each lies wholly on or wholly off a's diagonal. */
        bool square = blas_is_symm(call->op);

        for (int64_t depth = square ? rows : largest.depth; depth > 0;
             depth = square ? 0 : smaller_edge(planner, k, depth * 2 / 3)) {
            struct blocking blocking = {rows, largest.cols, depth};

            while (blocking.cols > 0 && !fits(planner, call, all, blocking))
                blocking.cols = smaller_edge(planner, n, blocking.cols);
            if (blocking.cols > 0 && blocking_seconds(planner, call, all, blocking) < best_s) {
                best_s = blocking_seconds(planner, call, all, blocking);
                *best = blocking;
            }
        }
    }
    return best_s < DBL_MAX;
}

/* Returns whether the left factor has yet to be sent. */
static bool hold_factors(struct planner *planner, const struct blas *call, struct block chunk)
{
    struct matrix left[2], right[2];
    int count = product_factors(call, chunk, left, right);
    bool is_new = builder_hold(&planner->builder, ROLE_LEFT, left, count);

    builder_hold(&planner->builder, ROLE_RIGHT, right, count);
    return is_new;
}

static void plan_chunk(struct planner *planner, const struct blas *call, struct block chunk)
{
    struct builder *builder = &planner->builder;
    bool is_first_work = builder->schedule->queues[QUEUE_COMPUTE].count == 0;
    bool is_new = hold_factors(planner, call, chunk);

    chunk_plan(planner, call, chunk,
               is_new && (is_first_work || builder->roles[ROLE_LEFT].count == 1));
}

bool product_plan(struct planner *planner, const struct blas *call, struct range cols)
{
    struct block all = {matrix_rows_used(call->c, cols), cols, {0, call->a.cols}}, chunk;
    struct blocking blocking;
    int buffers[ROLE_COUNT];

    if (!choose_blocking(planner, call, all, &blocking))
        return false;
    count_buffers(all, blocking, buffers);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        planner->builder.roles[role].count = buffers[role];

    for (int64_t i = all.rows.begin; i < all.rows.end; i += blocking.rows) {
        for (int64_t j = cols.begin; j < cols.end; j += blocking.cols) {
            chunk.rows = range_from(all.rows, i, blocking.rows);
            chunk.cols = range_from(cols, j, blocking.cols);

            struct matrix c = matrix_block(call->c, chunk.rows, chunk.cols);
            if (matrix_elements(c) == 0)
                continue;
            builder_hold(&planner->builder, ROLE_OUT, &c, 1);
            for (int64_t k = 0; k < all.inner.end; k += blocking.depth) {
                chunk.inner = range_from(all.inner, k, blocking.depth);
                plan_chunk(planner, call, chunk);
            }
        }
    }
    return true;
}

void product_accumulate(struct planner *planner, const struct blas *call, int64_t depth)
{
    struct range inner = {0, call->a.cols};

    for (int64_t k = 0; k < inner.end; k += depth) {
        struct block chunk = {{0, call->c.rows}, {0, call->c.cols}, range_from(inner, k, depth)};

        hold_factors(planner, call, chunk);
        product_block(call, chunk, &planner->sink);
    }
}
