/* Orders the work on a chunk that the card holds, so that computing starts early and results leave
 * early: some leading columns of c accumulate panel by panel while the left factor arrives, and the
 * others follow in strips while finished ones go back. */
#include <float.h>
#include <stddef.h>

#include "routines/level3/planner.h"

/* Panels or strips in a chunk. */
enum { STEPS = 16 };

/* What some columns of a chunk take, beside the left factor. */
struct load {
    double compute_s, right_s, c_up_s, down_s;
};

static bool is_last(const struct blas *call, struct block block)
{
    return block.inner.end == call->a.cols;
}

static struct load load_of(const struct planner *planner, const struct blas *call,
                           struct block chunk, struct range cols)
{
    struct matrix c = matrix_block(call->c, chunk.rows, cols);
    double link = planner->traits.link_bytes_s, depth = (double)range_size(chunk.inner);
    double fmas = matrix_elements(c) * depth * (blas_is_rank_2k(call->op) ? 2 : 1);
    double right = (double)range_size(cols) * depth * (double)type_bytes(c.type);

    return (struct load){
        .compute_s = fmas * type_fma_flops(c.type) / planner->traits.flops,
        .right_s = blas_is_rank_update(call->op) ? 0 : right / link,
        .c_up_s = chunk.inner.begin == 0 && blas_reads_c(call) ? matrix_bytes(c) / link : 0,
        .down_s = is_last(call, chunk) ? matrix_bytes(c) / link : 0,
    };
}

/* Too few leading columns leave the card idle until the left factor is there; too many leave
 * nothing to do while their results go back. */
static int64_t choose_lead(const struct planner *planner, const struct blas *call,
                           struct block chunk)
{
    enum { CHOICES = 16 };
    struct matrix left[2], right[2];
    int terms = product_factors(call, chunk, left, right);
    double left_s = terms * matrix_bytes(left[0]) / planner->traits.link_bytes_s;
    double best_s = DBL_MAX;
    int64_t best = 0, width = range_size(chunk.cols);

    if (planner->grows && range_size(range_common(chunk.rows, chunk.cols)) > 0)
        return 0;
    if (planner->fine)
        return min_int(round_up(width / 2, planner->align), width);
    for (int choice = 0; choice <= CHOICES; choice++) {
        int64_t lead = min_int(round_up(width * choice / CHOICES, 2 * planner->align), width);
        int64_t end = chunk.cols.begin + lead;
        struct load one = load_of(planner, call, chunk, (struct range){chunk.cols.begin, end});
        struct load two = load_of(planner, call, chunk, (struct range){end, chunk.cols.end});
        double arrive_s = left_s + one.right_s, up_s = two.right_s + two.c_up_s;
        double down_s = one.down_s + two.down_s;

        /* Panels cost some speed, narrow strips more, and a link that is busy both ways gives
         * each about 0.7. */
        double seconds = one.c_up_s + min_real(two.compute_s, two.down_s) / 8 +
                         max_real(1.1 * arrive_s, 1.03 * one.compute_s) +
                         max_real(max_real(1.15 * two.compute_s, 0.7 * (up_s + down_s)),
                                  max_real(up_s, down_s)) +
                         (lead > 0 ? 100e-6 : 0);
        if (seconds < best_s) {
            best_s = seconds;
            best = lead;
        }
    }
    return best;
}

/* A step should move a small part of the whole, yet enough to be worth its launches, and in runs
 * that are long enough to copy well. `length` is its other edge. */
static int64_t step_edge(const struct planner *planner, enum type type, int64_t wanted,
                         int64_t length)
{
    int64_t least = max_int(max_int(MIB / length, KIB) / type_bytes(type), 256);

    return planner->fine ? planner->align : round_up(max_int(wanted, least), planner->align);
}

/* A triangular c is computed in rectangles that reach over the diagonal, since cuBLAS's routines
 * for triangles leave most of a card idle on a small one. What they write there is never sent back.
 * Wider rectangles waste more, which is free while the link is the limit. */
static int64_t cover_width(const struct planner *planner, const struct blas *call,
                           struct block block)
{
    struct load load = load_of(planner, call, block, block.cols);
    int64_t rows = range_size(block.rows);
    double arrive_s = (double)(rows * range_size(block.inner) * type_bytes(call->c.type)) /
                      planner->traits.link_bytes_s;

    if (call->c.shape == SHAPE_FULL)
        return range_size(block.cols);
    if (planner->fine)
        return planner->align;
    return round_up(max_int(rows / (2 * load.compute_s < arrive_s ? 2 : STEPS), 512),
                    2 * planner->align);
}

/* gemm would use what the caller left in the imaginary parts of a Hermitian diagonal, and leave
 * rounding errors in them. */
static void make_diagonal_real(struct planner *planner, const struct blas *call, struct block block)
{
    struct range diagonal = range_common(block.rows, block.cols);

    if (blas_is_hermitian(call->op) && call->c.shape != SHAPE_FULL && range_size(diagonal) > 0)
        builder_add(&planner->builder, STEP_REAL_DIAGONAL,
                    &(struct blas){.op = call->op, .c = matrix_block(call->c, diagonal, diagonal)},
                    true);
}

static void multiply(struct planner *planner, const struct blas *call, struct block block)
{
    int64_t width = cover_width(planner, call, block);
    struct block cover = block;

    if (blas_is_symm(call->op)) {
        product_block(call, block, &planner->sink);
        return;
    }
    for (int64_t col = block.cols.begin; col < block.cols.end; col += width) {
        cover.cols = range_from(block.cols, col, width);
        cover.rows = range_common(block.rows, matrix_rows_used(call->c, cover.cols));
        if (range_size(cover.rows) <= 0)
            continue;
        if (block.inner.begin == 0 && blas_reads_c(call))
            make_diagonal_real(planner, call, cover);
        product_gemms(call, cover, &planner->sink);
        if (is_last(call, block))
            make_diagonal_real(planner, call, cover);
    }
}

/* Completes these columns of a symmetric block on the card, given those before them. */
static void symmetrize_panel(struct planner *planner, const struct blas *symm, struct range inner,
                             int64_t end)
{
    struct matrix lower = symm->a.shape == SHAPE_LOWER ? symm->a : matrix_transpose(symm->a);
    struct range below = {inner.begin, end};

    builder_add(&planner->builder, STEP_SYMMETRIZE,
                &(struct blas){.op = symm->op,
                               .a = matrix_block(lower, below, inner),
                               .c = matrix_block(lower, inner, below)},
                false);
}

/* `symm` is the call whose a must be symmetrized for `call`, or NULL. */
static void plan_panels(struct planner *planner, const struct blas *call, const struct blas *symm,
                        struct block lead)
{
    int64_t length = range_size(lead.rows) + range_size(lead.cols);
    int64_t full = step_edge(planner, call->c.type, range_size(lead.inner) / STEPS, length);
    struct block panel = lead;

    /* Nothing runs until the first panel is there, so they start thin. */
    int64_t depth = step_edge(planner, call->c.type, full / 4, length);
    for (int64_t k = lead.inner.begin; k < lead.inner.end; k = panel.inner.end) {
        panel.inner = range_from(lead.inner, k, round_up(depth, planner->depth_align));
        if (symm)
            symmetrize_panel(planner, symm, panel.inner, lead.inner.end);
        multiply(planner, call, panel);
        depth = min_int(depth + planner->align, full);
    }
}

static void deliver(struct planner *planner, const struct blas *call, struct block block)
{
    struct range rows = range_common(block.rows, matrix_rows_used(call->c, block.cols));

    if (is_last(call, block) && range_size(rows) > 0)
        builder_deliver(&planner->builder, matrix_block(call->c, rows, block.cols), false);
}

static void plan_strips(struct planner *planner, const struct blas *call, struct block chunk,
                        int64_t begin)
{
    int64_t length = max_int(range_size(chunk.rows), range_size(chunk.inner));
    int64_t full = step_edge(planner, call->c.type, range_size(chunk.cols) / STEPS, length);
    int64_t least = step_edge(planner, call->c.type, full / 4, length);
    struct block strip = chunk;

    /* A triangle's strips are half as long on average. */
    if (call->c.shape != SHAPE_FULL)
        full = min_int(2 * full, cover_width(planner, call, chunk));
    least = is_last(call, chunk) ? min_int(least, full) : full;

    /* Nothing runs while the last strip goes back, so they end narrow. */
    for (struct range rest = {begin, chunk.cols.end}; range_size(rest) > 0;) {
        int64_t width = clamp_int(round_up(range_size(rest) / 2, 2 * planner->align), least, full);

        if (planner->grows && call->c.shape == SHAPE_LOWER) {
            strip.cols = (struct range){
                rest.begin + round_up(max_int(range_size(rest) - width, 0), planner->align),
                rest.end};
            rest.end = strip.cols.begin;
        } else {
            strip.cols = range_from(rest, rest.begin, width);
            rest.begin = strip.cols.end;
        }
        multiply(planner, call, strip);
        deliver(planner, call, strip);
    }
}

void chunk_plan(struct planner *planner, const struct blas *call, struct block chunk,
                bool must_wait)
{
    const struct blas *symm = NULL;
    struct blas gemm = *call;
    struct block lead = chunk;

    lead.cols.end = lead.cols.begin + (must_wait ? choose_lead(planner, call, chunk) : 0);
    if (blas_is_symm(call->op) && chunk.rows.begin == chunk.inner.begin &&
        planner->traits.has_kernels) {
        symm = call;
        gemm.op = BLAS_GEMM;
        call = &gemm;
    }
    if (range_size(lead.cols) > 0) {
        plan_panels(planner, call, symm, lead);
        deliver(planner, call, lead);
    } else if (symm) {
        symmetrize_panel(planner, symm, chunk.inner, chunk.inner.end);
    }
    if (must_wait || chunk.inner.begin == 0 || is_last(call, chunk))
        plan_strips(planner, call, chunk, lead.cols.end);
    else
        multiply(planner, call, chunk);
}
