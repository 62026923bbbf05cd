/* Plans every routine but trmm and trsm. The outer level cuts the call into chunks that the card
 * can hold, which is one chunk if it can hold everything. The inner level orders a chunk's work so
 * that computing starts early and results leave early. */
#include <float.h>

#include "base/knob.h"
#include "routines/level3/planner.h"

/* The edges of a chunk. */
struct blocking {
    int64_t rows, cols, depth;
};

static struct matrix output(const struct blas *call, struct range rows, struct range cols)
{
    return matrix_block(call->c, rows, cols);
}

static bool is_rank_update(const struct blas *call)
{
    return blas_is_rank_k(call->op) || blas_is_rank_2k(call->op);
}

static double factor_bytes(const struct blas *call, int64_t edge, int64_t depth)
{
    return (blas_is_rank_2k(call->op) ? 2 : 1) * builder_block_bytes(call->c.type, edge, depth);
}

/* Whatever changes from one chunk to the next takes turns in two bays, so that it can travel while
 * the other is in use. */
static void count_bays(struct block all, struct blocking blocking, int bays[ROLE_COUNT])
{
    bool deep = blocking.depth < range_size(all.inner);
    bool several = blocking.rows < range_size(all.rows) || blocking.cols < range_size(all.cols);

    bays[ROLE_LEFT] = deep ? 2 : 1;
    bays[ROLE_RIGHT] = deep || several ? 2 : 1;
    bays[ROLE_OUT] = !deep && several ? 2 : 1;
}

static double memory_bytes(const struct blas *call, struct block all, struct blocking blocking)
{
    int bays[ROLE_COUNT];

    count_bays(all, blocking, bays);
    if (is_rank_update(call) && blocking.rows == range_size(all.rows))
        bays[ROLE_RIGHT] = 0; /* the right factor is part of the left */
    return bays[ROLE_LEFT] * factor_bytes(call, blocking.rows, blocking.depth) +
           bays[ROLE_RIGHT] * factor_bytes(call, blocking.cols, blocking.depth) +
           bays[ROLE_OUT] * builder_block_bytes(call->c.type, blocking.rows, blocking.cols);
}

/* Enough to rank blockings: thin products run slower, factors are sent again for each block, and
 * the operand with a single bay stalls the card while it is exchanged. */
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

/* What some columns of a chunk take, beside the left factor. */
struct load {
    double compute_s, right_s, c_up_s, down_s;
};

static struct load load_of(const struct planner *planner, const struct blas *call,
                           struct block chunk, struct range cols)
{
    struct matrix c = output(call, chunk.rows, cols);
    double link = planner->traits.link_bytes_s, depth = (double)range_size(chunk.inner);
    double fmas = matrix_elements(c) * depth * (blas_is_rank_2k(call->op) ? 2 : 1);
    double right = (double)range_size(cols) * depth * (double)type_bytes(c.type);

    return (struct load){
        .compute_s = fmas * type_fma_flops(c.type) / planner->traits.flops,
        .right_s = is_rank_update(call) ? 0 : right / link,
        .c_up_s = chunk.inner.begin == 0 && blas_reads_c(call) ? matrix_bytes(c) / link : 0,
        .down_s = chunk.inner.end == call->a.cols ? matrix_bytes(c) / link : 0,
    };
}

/* How many leading columns to accumulate panel by panel while the left factor arrives. Too few
 * leave the card idle until it has; too many leave nothing to do while their results go back. */
static int64_t choose_lead(const struct planner *planner, const struct blas *call,
                           struct block chunk)
{
    enum { CHOICES = 16 };
    struct matrix left[2], right[2];
    int terms = product_factors(call, chunk, left, right);
    double left_s = terms * matrix_bytes(left[0]) / planner->traits.link_bytes_s;
    double best_s = DBL_MAX;
    int64_t best = 0, width = range_size(chunk.cols);

    if (knob("K_LEAD", -1) >= 0)
        return min_int(width, round_up(width * knob("K_LEAD", 0) / 16, 128));
    if (planner->fine)
        return min_int(round_up(width / 2, planner->granule), width);
    for (int choice = 0; choice <= CHOICES; choice++) {
        int64_t lead = min_int(round_up(width * choice / CHOICES, 2 * planner->granule), width);
        int64_t end = chunk.cols.begin + lead;
        struct load one = load_of(planner, call, chunk, (struct range){chunk.cols.begin, end});
        struct load two = load_of(planner, call, chunk, (struct range){end, chunk.cols.end});
        double arrive_s = left_s + one.right_s, up_s = two.right_s + two.c_up_s;
        double down_s = one.down_s + two.down_s;

        /* Panels cost some speed, and a link that is busy both ways gives each about 0.7. */
        double seconds =
            one.c_up_s + max_real(1.1 * arrive_s, 1.03 * one.compute_s) +
            max_real(max_real(two.compute_s, 0.7 * (up_s + down_s)), max_real(up_s, down_s)) +
            (lead > 0 ? 100e-6 : 0);
        if (seconds < best_s) {
            best_s = seconds;
            best = lead;
        }
    }
    return best;
}

/* A step should move a small part of the whole, yet enough to be worth its launches. */
static int64_t step_edge(const struct planner *planner, int64_t size, int parts, double index_bytes)
{
    int64_t worthwhile = (int64_t)((double)(knob("K_MINSTEP", 1024) * KIB) / index_bytes);

    if (planner->fine)
        return planner->granule;
    return round_up(max_int(max_int(size / parts, worthwhile), 1), planner->granule);
}

static void plan_panels(struct planner *planner, const struct blas *call, struct block lead)
{
    double index_bytes =
        (double)((range_size(lead.rows) + range_size(lead.cols)) * type_bytes(call->c.type));
    int64_t full = step_edge(planner, range_size(lead.inner), knob("K_PANELS", 16), index_bytes);
    int64_t depth = full;
    struct block panel = lead;

    if (!planner->fine) {
        full = max_int(full, knob("K_MINDEPTH", 256));
        depth = knob("K_RAMP", 1) ? max_int(round_up(full / 4, planner->granule), 256) : full;
    }
    /* Nothing runs until the first panel is there, so they start thin. */
    for (int64_t k = lead.inner.begin; k < lead.inner.end; k = panel.inner.end) {
        panel.inner = range_from(lead.inner, k, round_up(depth, planner->depth_granule));
        product_block(call, panel, &planner->sink);
        depth = min_int(depth + planner->granule, full);
    }
}

static void plan_columns(struct planner *planner, const struct blas *call, struct block chunk,
                         int64_t begin)
{
    double index_bytes = (double)(max_int(range_size(chunk.rows), range_size(chunk.inner)) *
                                  type_bytes(call->c.type));
    int64_t full = step_edge(planner, range_size(chunk.cols), knob("K_COLS", 16), index_bytes);
    bool last = chunk.inner.end == call->a.cols;
    struct block strip = chunk;

    if (!planner->fine)
        full = max_int(full, knob("K_MINWIDTH", 256));
    for (int64_t col = begin; col < chunk.cols.end; col = strip.cols.end) {
        /* Nothing runs while the last strip goes back, so they end narrow. */
        int64_t half_of_rest = round_up((chunk.cols.end - col) / 2, 2 * planner->granule);
        int64_t width =
            last && knob("K_TAPER", 1)
                ? clamp_int(half_of_rest, round_up(div_up(full, 4), planner->granule), full)
                : full;

        strip.cols = range_from(chunk.cols, col, width);
        strip.rows = range_common(chunk.rows, matrix_rows_used(call->c, strip.cols));
        product_block(call, strip, &planner->sink);
        if (last && range_size(strip.rows) > 0)
            builder_deliver(&planner->builder, output(call, strip.rows, strip.cols), false);
    }
}

static void plan_chunk(struct planner *planner, const struct blas *call, struct block chunk)
{
    struct builder *builder = &planner->builder;
    bool is_first_work = builder->plan->lanes[builder->lane].queues[QUEUE_COMPUTE].count == 0;
    bool must_wait = hold_factors(planner, call, chunk) &&
                     (is_first_work || builder->roles[ROLE_LEFT].count == 1);
    bool last = chunk.inner.end == call->a.cols;
    struct block lead = chunk;

    if (!must_wait && chunk.inner.begin > 0 && !last) {
        product_block(call, chunk, &planner->sink);
        return;
    }
    lead.cols.end = lead.cols.begin + (must_wait ? choose_lead(planner, call, chunk) : 0);
    if (range_size(lead.cols) > 0) {
        plan_panels(planner, call, lead);
        if (last)
            builder_deliver(builder, output(call, lead.rows, lead.cols), false);
    }
    plan_columns(planner, call, chunk, lead.cols.end);
}

bool product_plan(struct planner *planner, const struct blas *call, struct range cols)
{
    struct block all = {matrix_rows_used(call->c, cols), cols, {0, call->a.cols}}, chunk;
    struct blocking blocking;
    int bays[ROLE_COUNT];

    if (!choose_blocking(planner, call, all, &blocking))
        return false;
    count_bays(all, blocking, bays);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        planner->builder.roles[role].count = bays[role];

    for (int64_t i = all.rows.begin; i < all.rows.end; i += blocking.rows) {
        for (int64_t j = cols.begin; j < cols.end; j += blocking.cols) {
            chunk.rows = range_from(all.rows, i, blocking.rows);
            chunk.cols = range_from(cols, j, blocking.cols);

            struct matrix c = output(call, chunk.rows, chunk.cols);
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
