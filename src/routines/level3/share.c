/* Shares the columns of c out among the cards. */
#include "routines/level3/level3.h"
#include "routines/level3/planner.h"

/* Keeps sizes and pitches within what cuBLAS and the driver take. */
static const int64_t MAX_EDGE = 1 << 22;

/* A scheme that converts its factors gets up to half of the card's memory for them. */
static bool begin_scheme(struct planner *planner, const struct blas *call)
{
    struct product *product = &planner->builder.schedule->product;
    const struct scheme *scheme = planner->traits.scheme;
    struct scheme_terms terms = {
        call,
        min_int(planner->traits.memory_bytes / 2, scheme->max_workspace_bytes),
        planner->traits.flops,
        planner->traits.speedup,
        planner->traits.limit_s,
        scheme_is_forced()};

    planner->traits.memory_bytes -= terms.workspace_bytes;
    planner->traits.flops = planner->traits.scheme_flops;
    if (!planner->fine)
        planner->depth_align = scheme->depth_align;
    product->state = scheme->begin(&terms);
    product->scheme = product->state ? scheme : NULL;
    return product->scheme;
}

/* Each strip of a triangle's columns needs just one more strip of the factors' rows, so a single
 * card does best to let the triangle grow as they arrive. Long sums would leave too much for after
 * the last one, and converted factors cannot grow. */
static bool should_grow(const struct blas *call, const struct plan *plan)
{
    return call->c.shape != SHAPE_FULL && plan->card_count == 1 &&
           plan->schedules[0].traits.scheme_flops == 0 && call->a.cols <= 4 * call->c.rows;
}

/* Otherwise the planners stream c by columns past an `a` that stays. So a should be the smaller
 * factor, and a triangular c should have its long columns first. */
static struct blas oriented(const struct blas *call, bool grows)
{
    const struct matrix *c = &call->c;
    bool tall = c->trans ? 2 * c->rows > c->cols : c->rows > 2 * c->cols;
    bool turn = grows ? c->trans : c->shape == SHAPE_UPPER || (call->op == BLAS_GEMM && tall);

    return turn ? blas_transpose(call) : *call;
}

/* The largest share of the call that a card gets through in `seconds`. Each needs all of a. */
static double share_in(const struct blas *call, struct card_traits card, double seconds)
{
    double column_bytes = matrix_bytes(call->b) + matrix_bytes(call->c);
    double by_link = (seconds * card.link_bytes_s - matrix_bytes(call->a)) / column_bytes;

    return max_real(
        min_real(seconds * (card.scheme_flops ?: card.flops) / blas_flops(call), by_link), 0);
}

/* Sets shares with which all cards end together. */
static void balance(const struct blas *call, const struct plan *plan, double *shares)
{
    struct card_traits first = plan->schedules[0].traits;
    double all_bytes = blas_bytes(call);
    double low_s = 0, high_s = blas_flops(call) / first.flops + all_bytes / first.link_bytes_s;
    double total = 1;

    shares[0] = 1;
    for (int round = 0; round < 30 && plan->card_count > 1; round++) {
        double seconds = (low_s + high_s) / 2;

        total = 0;
        for (int i = 0; i < plan->card_count; i++)
            total += shares[i] = share_in(call, plan->schedules[i].traits, seconds);
        *(total < 1 ? &low_s : &high_s) = seconds;
    }
    for (int i = 0; i < plan->card_count; i++)
        shares[i] /= total;
}

/* The multiple of `align` before which the columns hold about this share of c. */
static int64_t column_at(struct matrix c, double share, int64_t align)
{
    int64_t low = 0, high = c.cols;

    while (low < high) {
        int64_t middle = (low + high) / 2;

        if (matrix_elements(matrix_cols(c, (struct range){0, middle})) < share * matrix_elements(c))
            low = middle + 1;
        else
            high = middle;
    }
    return min_int((low + align / 2) / align * align, c.cols);
}

bool level3_plan(const struct blas *given, int64_t tile, struct plan *plan)
{
    bool grows = should_grow(given, plan);
    struct blas call = oriented(given, grows);
    struct planner planners[2] = {0}; /* this schedule's, and that of the schedule before */
    double shares[PLAN_MAX_CARDS] = {0}, shared_out = 0;
    struct range cols = {0, 0};
    int64_t align = tile ? clamp_int(tile / 4, 1, 128) : 128;
    bool fits = true;

    plan->piece_bytes = transfer_piece_bytes(blas_bytes(&call));
    balance(&call, plan, shares);
    for (int i = 0; i < plan->card_count && fits; i++) {
        struct planner *planner = &planners[i % 2], *before = &planners[(i + 1) % 2];
        struct schedule *schedule = &plan->schedules[i];

        builder_free(&planner->builder);
        *planner = (struct planner){
            .builder = {.plan = plan,
                        .schedule = schedule,
                        .card = i,
                        .source = schedule->traits.peer ? &before->builder : NULL},
            .traits = schedule->traits,
            .sink = {builder_compute, &planner->builder},
            .max_edge = tile ? min_int(tile, MAX_EDGE) : MAX_EDGE,
            .align = align,
            .depth_align = align,
            .fine = tile > 0,
            .grows = grows,
        };
        if (schedule->traits.scheme_flops > 0)
            plan->out_of_memory |= !begin_scheme(planner, &call);
        shared_out += tile ? 1.0 / plan->card_count : shares[i];
        cols.begin = cols.end;
        cols.end = i + 1 == plan->card_count ? call.c.cols : column_at(call.c, shared_out, align);
        if (range_size(cols) > 0)
            fits = (blas_is_triangular(call.op) ? triangular_plan : product_plan)(planner, &call,
                                                                                  cols);
        fits &= plan_device_bytes(schedule) <= schedule->traits.memory_bytes;
    }
    builder_free(&planners[0].builder);
    builder_free(&planners[1].builder);
    return fits && !plan->out_of_memory;
}
