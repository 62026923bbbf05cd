/* Shares the columns of c out among the lanes. */
#include <stddef.h>

#include "cuda/kernels.h"
#include "routines/level3/level3.h"
#include "routines/level3/planner.h"

/* Keeps sizes and pitches within what cuBLAS and the driver take. */
static const int64_t MAX_EDGE = 1 << 22;

/* Real terms in a sum, from which cublasSgemm's error exceeds that of the BF16 split. */
static const int64_t SPLIT_MIN_DEPTH = 4096;

/* Somewhere beyond this many elements cublasSgemm sums in parts too, and is the more accurate. */
static const int64_t SPLIT_MAX_DEPTH = 32768;

/* The split takes many launches, which a call must be long enough to hide. */
static const double SPLIT_MIN_S = 14e-3;

static int64_t split_min_depth(enum type type)
{
    return SPLIT_MIN_DEPTH / (type_is_complex(type) ? 2 : 1);
}

bool level3_may_split(const struct blas *call)
{
    return type_real(call->c.type) == TYPE_S && call->a.cols <= SPLIT_MAX_DEPTH;
}

bool level3_gains_from_split(const struct blas *call, double flops, double link_bytes_s)
{
    double bytes = blas_bytes(call);

    return call->a.cols >= (blas_is_triangular(call->op) ? 2 : 1) * split_min_depth(call->c.type) &&
           call->alpha.im == 0 &&
           blas_flops(call) / flops > max_real(bytes / link_bytes_s, SPLIT_MIN_S);
}

/* The twins get half of the lane's memory. A product's panels add up to one long sum, whereas each
 * update of trmm and trsm is a sum of its own. */
static void use_split(struct planner *planner, const struct blas *call,
                      struct level3_options options)
{
    struct twins *twins = &planner->builder.twins;

    twins->capacity_bytes = planner->traits.memory_bytes / 2;
    planner->traits.memory_bytes -= twins->capacity_bytes;
    planner->traits.flops = planner->traits.tensor_flops;
    if (!options.split_all) {
        twins->min_edge = 128;
        twins->min_depth = blas_is_triangular(call->op) ? split_min_depth(call->c.type) : 0;
    }
    if (!options.tile)
        planner->depth_granule = TENSOR_RUN;
}

/* Each strip of a triangle's columns needs just one more strip of the factors' rows, so a single
 * card does best to let the triangle grow as they arrive. Long sums would leave too much for after
 * the last one, and BF16 twins cannot grow. */
static bool should_grow(const struct blas *call, const struct plan *plan)
{
    return call->c.shape != SHAPE_FULL && plan->lane_count == 1 &&
           plan->lanes[0].traits.tensor_flops == 0 && call->a.cols <= 4 * call->c.rows;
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

/* The largest share of the call that a lane gets through in `seconds`. Each needs all of a. */
static double share_in(const struct blas *call, struct lane_traits lane, double seconds)
{
    double column_bytes = matrix_bytes(call->b) + matrix_bytes(call->c);
    double by_link = (seconds * lane.link_bytes_s - matrix_bytes(call->a)) / column_bytes;

    return max_real(
        min_real(seconds * (lane.tensor_flops ?: lane.flops) / blas_flops(call), by_link), 0);
}

/* Sets shares with which all lanes end together. */
static void balance(const struct blas *call, const struct plan *plan, double *shares)
{
    struct lane_traits first = plan->lanes[0].traits;
    double all_bytes = blas_bytes(call);
    double low_s = 0, high_s = blas_flops(call) / first.flops + all_bytes / first.link_bytes_s;
    double total = 1;

    shares[0] = 1;
    for (int round = 0; round < 30 && plan->lane_count > 1; round++) {
        double seconds = (low_s + high_s) / 2;

        total = 0;
        for (int i = 0; i < plan->lane_count; i++)
            total += shares[i] = share_in(call, plan->lanes[i].traits, seconds);
        *(total < 1 ? &low_s : &high_s) = seconds;
    }
    for (int i = 0; i < plan->lane_count; i++)
        shares[i] /= total;
}

/* The multiple of `granule` before which the columns hold about this share of c. */
static int64_t column_at(struct matrix c, double share, int64_t granule)
{
    int64_t low = 0, high = c.cols;

    while (low < high) {
        int64_t middle = (low + high) / 2;

        if (matrix_elements(matrix_cols(c, (struct range){0, middle})) < share * matrix_elements(c))
            low = middle + 1;
        else
            high = middle;
    }
    return min_int((low + granule / 2) / granule * granule, c.cols);
}

bool level3_plan(const struct blas *given, struct level3_options options, struct plan *plan)
{
    bool grows = should_grow(given, plan);
    struct blas call = oriented(given, grows);
    struct planner planners[2] = {0}; /* this lane's, and that of the lane before */
    double shares[PLAN_MAX_LANES] = {0}, shared_out = 0;
    struct range cols = {0, 0};
    int64_t granule = options.tile ? clamp_int(options.tile / 4, 1, 128) : 128;
    bool fits = true;

    plan->piece_bytes = transfer_piece_bytes(blas_bytes(&call));
    balance(&call, plan, shares);
    for (int i = 0; i < plan->lane_count && fits; i++) {
        struct planner *planner = &planners[i % 2], *before = &planners[(i + 1) % 2];
        struct lane *lane = &plan->lanes[i];

        builder_free(&planner->builder);
        *planner = (struct planner){
            .builder = {.plan = plan,
                        .lane = i,
                        .source = lane->traits.peer ? &before->builder : NULL},
            .traits = lane->traits,
            .sink = {builder_compute, &planner->builder},
            .max_edge = options.tile ? min_int(options.tile, MAX_EDGE) : MAX_EDGE,
            .granule = granule,
            .depth_granule = granule,
            .fine = options.tile > 0,
            .grows = grows,
        };
        if (lane->traits.tensor_flops > 0)
            use_split(planner, &call, options);
        shared_out += options.tile ? 1.0 / plan->lane_count : shares[i];
        cols.begin = cols.end;
        cols.end = i + 1 == plan->lane_count ? call.c.cols : column_at(call.c, shared_out, granule);
        if (range_size(cols) > 0)
            fits = (blas_is_triangular(call.op) ? triangular_plan : product_plan)(planner, &call,
                                                                                  cols);
        fits &= plan_lane_bytes(lane) <= lane->traits.memory_bytes;
    }
    builder_free(&planners[0].builder);
    builder_free(&planners[1].builder);
    return fits && !plan->out_of_memory;
}
