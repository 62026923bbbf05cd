/* A kernel is cut into tiles, each of which is one emulated gemm. That bounds the workspace, and
 * the time that is lost before it shows that cuBLAS has fallen back to its native product. */
#include "schemes/int8.h"

#include <stdlib.h>

#include "cuda/emulation.h"

/* On shorter sums the native product has made too few roundings to beat. */
enum { MIN_DEPTH = 256 };

/* Tiles are cut at multiples of the first, and not where they are as short as the second. */
enum { TILE_ALIGN = 128, TILE_UNCUT = 256 };

enum { DEPTH_ALIGN = 512 };

/* Of the CPU's time for the call, the most that one tile may take natively. */
static const double RISKED_SHARE = 1.0 / 8;

/* A call that the CPU has to finish has lost time. A loop will bring the like of its data again, so
 * that many further calls of its shape are not tried. Shapes may share a counter. */
enum { RESTING_CALLS = 31, RESTS = 61 };
static atomic_int rests[RESTS];

enum { ROWS, COLS, DEPTH, AXES };

struct extents {
    int64_t along[AXES];
};

struct state {
    struct scheme_terms terms;
    double left_flops; /* of the tiles that are planned, and not launched yet */
    int64_t next_tile;
    bool has_probed;
    int64_t probed_cols; /* of the next tile */
    atomic_int *rest;
};

static struct extents extents_of(const struct blas *call)
{
    return (struct extents){{call->c.rows, call->c.cols, call->a.cols}};
}

/* The same for a call and its transpose. */
static atomic_int *rest_of(const struct blas *call)
{
    return &rests[((uint64_t)blas_flops(call) + (uint64_t)(call->c.rows + call->c.cols)) % RESTS];
}

static bool skips(const struct blas *call)
{
    return *rest_of(call) > 0 && (*rest_of(call))-- > 0;
}

static double flops_of(struct extents size, enum type type)
{
    return (double)size.along[ROWS] * (double)size.along[COLS] * (double)size.along[DEPTH] *
           type_fma_flops(type);
}

/* For a product in so many strips. Converting an element, or summing one of c, is reckoned at 128
 * multiply-adds, and the launches of a strip at 100 us. */
static double rate_in_strips(const struct blas *call, double large_flops, int strips)
{
    double shorter = (double)min_int(call->c.rows, call->c.cols);
    double longer = (double)max_int(call->c.rows, call->c.cols), flops = blas_flops(call);
    double converting = 128 * (1 / shorter + strips / longer + 1 / (double)call->a.cols);

    if (call->a.cols < MIN_DEPTH || flops <= 0 || large_flops <= 0)
        return 0;
    return flops / (flops / large_flops * (1 + converting) + strips * 100e-6);
}

/* 0 unless it beats the native rate. */
static double rate_of_call(const struct blas *call, double native_flops, double speedup)
{
    enum { STRIPS = 8 };
    double rate = rate_in_strips(call, speedup * native_flops, STRIPS);

    return type_real(call->c.type) == TYPE_D && rate > native_flops ? rate : 0;
}

static double guess(const struct gpu_rates *rates)
{
    return rates->emulated_flops / rates->flops[TYPE_D];
}

double int8_expected_flops(const struct gpu_rates *rates, const struct blas *call)
{
    double native = rates->flops[call->c.type];

    if (settings_get()->tensor_cores == TENSOR_OFF || guess(rates) < SCHEME_WORTH_IT)
        return 0;

    double rate = rate_of_call(call, native, guess(rates));
    if (rate == 0 || !blas_is_triangular(call->op))
        return rate;

    /* The blocks on a triangle's diagonal stay native. */
    double diagonal = min_real(max_real(DEPTH_ALIGN / (double)call->a.rows, 1.0 / 32), 1);
    return 1 / (diagonal / native + (1 - diagonal) / rate);
}

static double flops(const struct card *card, const struct blas *call)
{
    double native = card->rates.flops[call->c.type];

    if (scheme_is_forced())
        return emulation_is_possible(&card->properties) ? native : 0;
    if (card->cap_bytes / 2 < emulation_workspace_bytes(call->c.type, 1, 1, TILE_UNCUT))
        return 0;
    return rate_of_call(call, native, scheme_speedup(&scheme_int8, card));
}

static enum status load(struct lease *lease)
{
    if (!emulation_is_possible(&lease->card->properties))
        return STATUS_OPTION;
    if (lease->can_emulate)
        return STATUS_OK;

    /* Only once, since dlsym waits for any library's constructor, which may wait for the card. */
    enum status status = emulation_open(lease->streams[QUEUE_COMPUTE], &lease->emulator);
    lease->can_emulate = status == STATUS_OK;
    return status;
}

static void *begin(const struct scheme_terms *terms)
{
    struct state *state = calloc(1, sizeof *state);

    if (state)
        *state = (struct state){*terms, .rest = rest_of(terms->call)};
    return state;
}

/* Whether the CPU would be done with the whole call before the card with this much of it. */
static bool is_too_slow_natively(const struct state *state, double flops)
{
    return state->terms.limit_s > 0 && flops > state->terms.limit_s * state->terms.native_flops;
}

static int64_t workspace_bytes(struct extents tile, enum type type)
{
    return emulation_workspace_bytes(type, tile.along[ROWS], tile.along[COLS], tile.along[DEPTH]);
}

/* Halves the longest edge until the tile is small enough, or can be cut no further. */
static struct extents tile_for(const struct state *state, const struct blas *kernel)
{
    struct extents tile = extents_of(kernel);
    enum type type = kernel->c.type;

    while (workspace_bytes(tile, type) > state->terms.workspace_bytes ||
           is_too_slow_natively(state, flops_of(tile, type) / RISKED_SHARE)) {
        int longest = ROWS;

        for (int axis = COLS; axis < AXES; axis++)
            longest = tile.along[axis] > tile.along[longest] ? axis : longest;
        if (tile.along[longest] <= TILE_UNCUT)
            break;
        tile.along[longest] = round_up(div_up(tile.along[longest], 2), TILE_ALIGN);
    }
    return tile;
}

static int64_t plan(void *context, const struct blas *kernel, struct range *parts)
{
    struct state *state = context;
    const struct scheme_terms *terms = &state->terms;
    struct extents whole = extents_of(kernel);

    if (kernel->op != BLAS_GEMM || flops_of(whole, kernel->c.type) == 0)
        return 0;

    struct extents tile = tile_for(state, kernel);
    int64_t bytes = workspace_bytes(tile, kernel->c.type);
    bool gains =
        rate_in_strips(kernel, terms->speedup * terms->native_flops, 1) > terms->native_flops;

    if (bytes > terms->workspace_bytes || !(gains || terms->takes_all))
        return 0;
    *parts = (struct range){0, 1};
    for (int axis = 0; axis < AXES; axis++)
        parts->end *= div_up(whole.along[axis], tile.along[axis]);
    state->left_flops += flops_of(whole, kernel->c.type);
    return bytes;
}

/* The tiles of one block of c come in a row, so beta is applied first. */
static struct blas tile_at(const struct blas *kernel, struct extents tile, int64_t index)
{
    struct extents whole = extents_of(kernel);
    struct blas gemm = *kernel;
    struct range at[AXES];

    for (int axis = AXES - 1; axis >= 0; axis--) {
        int64_t count = div_up(whole.along[axis], tile.along[axis]);

        at[axis] = range_from((struct range){0, whole.along[axis]},
                              index % count * tile.along[axis], tile.along[axis]);
        index /= count;
    }
    gemm.a = matrix_block(kernel->a, at[ROWS], at[DEPTH]);
    gemm.b = matrix_block(kernel->b, at[DEPTH], at[COLS]);
    gemm.c = matrix_block(kernel->c, at[ROWS], at[COLS]);
    gemm.beta = at[DEPTH].begin > 0 ? SCALAR(1) : kernel->beta;
    return gemm;
}

/* Where a fallback would end the call, a few columns of the first tile go ahead of the others. */
static struct blas next_gemm(struct state *state, const struct blas *kernel)
{
    struct blas gemm = tile_at(kernel, tile_for(state, kernel), state->next_tile);
    struct range cols = {state->probed_cols, gemm.c.cols};

    if (!state->has_probed && cols.end > TILE_UNCUT &&
        is_too_slow_natively(state, state->left_flops))
        cols.end = TILE_ALIGN;
    state->has_probed = true;
    state->probed_cols = cols.end % gemm.c.cols;
    state->next_tile += cols.end == gemm.c.cols;
    gemm.b = matrix_block(gemm.b, (struct range){0, gemm.b.rows}, cols);
    gemm.c = matrix_block(gemm.c, (struct range){0, gemm.c.rows}, cols);
    return gemm;
}

/* What cuBLAS did is waited for only while the trace or the choice to give up depends on it. */
static enum status launch_tile(struct state *state, struct product *product, struct lease *lease)
{
    struct cuda_stream *stream = lease->streams[QUEUE_COMPUTE];
    struct blas gemm = next_gemm(state, product->kernel);

    state->left_flops -= flops_of(extents_of(&gemm), gemm.c.type);

    bool waits = !product->used || is_too_slow_natively(state, state->left_flops);
    enum status status = emulation_run(lease->emulator, stream, &gemm, product->workspace,
                                       waits ? lease->flag : NULL);

    product->progress = waits ? LAUNCH_WAITING : LAUNCH_MORE;
    return status || !waits ? status : cuda_event_record(&lease->flag_ready, stream);
}

/* Data that made one tile fall back are likely to do so with the rest. */
static enum status check_tile(const struct state *state, struct product *product,
                              const struct lease *lease)
{
    bool done = false;
    enum status status = cuda_event_poll(lease->flag_ready, &done);

    if (!done)
        return status;
    product->progress = LAUNCH_MORE;
    if (!emulation_fell_back(*(volatile int *)lease->flag)) {
        product->used = scheme_int8.name;
    } else if (is_too_slow_natively(state, state->left_flops)) {
        *state->rest = RESTING_CALLS;
        return STATUS_RANGE;
    }
    return STATUS_OK;
}

static enum status launch(struct product *product, struct lease *lease)
{
    struct state *state = product->state;

    if (product->progress == LAUNCH_DONE)
        state->next_tile = product->parts.begin;

    enum status status = product->progress == LAUNCH_WAITING ? check_tile(state, product, lease)
                                                             : launch_tile(state, product, lease);
    if (product->progress == LAUNCH_MORE && state->next_tile == product->parts.end)
        product->progress = LAUNCH_DONE;
    return status;
}

/* So little workspace also keeps a tile far below the sizes at which cuBLAS 13.1 overflows. */
const struct scheme scheme_int8 = {flops, launch, "int8", TYPE_D, DEPTH_ALIGN,  2 * GIB,
                                   guess, load,   begin,  free,   .plan = plan, .skips = skips};
