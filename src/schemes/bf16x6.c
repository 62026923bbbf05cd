/* Single-precision products on the tensor cores, by the split that cuda/split.h describes. Each
 * block of a factor is split once. Splits fill the workspace from its start, and when it is full
 * they start over. Only the compute stream touches it, so that needs no waiting. */
#include "base/array.h"
#include "cuda/split.h"
#include "schemes/scheme.h"

/* A factor is split, and summed, in runs of this many real terms. Within a run the tensor cores'
 * truncation grows with the length; between runs the sum is rounded to nearest. */
enum { RUN_TERMS = 512 };

/* From the first number of real terms in a sum, cublasSgemm's error exceeds that of the split.
 * Somewhere beyond the second number of elements it sums in parts too, and is the more accurate. */
enum { MIN_TERMS = 4096, MAX_DEPTH = 32768 };

/* The split takes many launches, which a call must be long enough to hide. */
static const double MIN_S = 14e-3;

struct split {
    struct matrix factor; /* one run of it, on the host */
    bool is_left;
    int64_t offset;
};

/* A part of a gemm's inner dimension, and where the splits of its factors lie. */
struct run {
    struct range inner;
    struct place {
        int64_t offset;
        bool is_new; /* it has yet to be split */
    } left, right;
};

struct state {
    int64_t min_edge, min_depth; /* of a gemm that is worth splitting for */
    int64_t capacity_bytes, used_bytes;
    ARRAY(struct split) splits;
    ARRAY(struct run) runs;

    enum { SPLITTING, CHECKING, MULTIPLYING } stage;
    int64_t next_run; /* of this stage */
    bool has_split;   /* anything for this kernel */
    bool unfit;       /* some factor so far was, so the rest is multiplied natively */
};

/* As on an H100. Nothing that the driver reports tells that from a card with weak tensor cores. */
static double guess(const struct gpu_rates *rates)
{
    (void)rates;
    return 2;
}

static double flops(const struct card *card, const struct blas *call)
{
    const struct gpu_rates *rates = &card->rates;
    double native = rates->flops[TYPE_S];
    int64_t terms = call->a.cols * type_parts(call->c.type);

    if (call->a.cols > MAX_DEPTH || card->properties.major < 8) /* the first with BF16 */
        return 0;
    if (scheme_is_forced())
        return guess(rates) * native;

    bool is_more_accurate = terms >= (blas_is_triangular(call->op) ? 2 * MIN_TERMS : MIN_TERMS);
    bool is_compute_bound =
        blas_flops(call) / native > max_real(blas_bytes(call) / rates->link_bytes_s, MIN_S);
    return is_more_accurate && is_compute_bound && call->alpha.im == 0
               ? scheme_speedup(&scheme_bf16x6, card) * native
               : 0;
}

static enum status load(struct lease *lease)
{
    struct card *card = lease->card;

    return kernels_have(&card->kernels, &card->properties, KERNEL_SPLIT) ? STATUS_OK
                                                                         : STATUS_OPTION;
}

/* A product's panels add up to one long sum, whereas each update of trmm and trsm is a sum of its
 * own. */
static void *begin(const struct scheme_terms *terms)
{
    const struct blas *call = terms->call;
    struct state *state = calloc(1, sizeof *state);

    if (!state)
        return NULL;
    state->capacity_bytes = terms->workspace_bytes;
    if (!terms->takes_all) {
        state->min_edge = 128;
        state->min_depth = blas_is_triangular(call->op) ? MIN_TERMS / type_parts(call->c.type) : 0;
    }
    return state;
}

static void end(void *context)
{
    struct state *state = context;

    free(state->splits.at);
    free(state->runs.at);
    free(state);
}

/* A factor has the inner dimension as its columns, so the right one is transposed. */
static int padded_depth(struct matrix factor)
{
    return (int)round_up(factor.cols * type_parts(factor.type), SPLIT_TILE);
}

/* The row of `whole` at which `part` begins, or -1 if it is not a range of its rows. */
static int64_t row_within(const struct matrix *whole, const struct matrix *part)
{
    int64_t distance = (int64_t)((uintptr_t)part->data - (uintptr_t)whole->data);
    int64_t step = type_bytes(part->type) * (part->trans ? part->ld : 1);

    if (distance < 0 || distance > (whole->rows - part->rows) * step || whole->cols != part->cols ||
        whole->ld != part->ld || whole->trans != part->trans || whole->conj != part->conj)
        return -1;
    return distance % step == 0 ? distance / step : -1;
}

static struct place find_or_add(struct state *state, struct matrix factor, bool is_left)
{
    int64_t row_bytes = (int64_t)sizeof(uint16_t) * SPLIT_TERMS * padded_depth(factor) *
                        (is_left ? type_parts(factor.type) : 1);
    struct split fresh = {factor, is_left, state->used_bytes};

    for (int i = state->splits.count - 1; i >= 0; i--) {
        const struct split *split = &state->splits.at[i];
        int64_t row = split->is_left == is_left ? row_within(&split->factor, &factor) : -1;

        if (row >= 0)
            return (struct place){split->offset + row * row_bytes, false};
    }
    (void)ARRAY_APPEND(state->splits, fresh); /* without its record it is only split again */
    state->used_bytes += factor.rows * row_bytes;
    return (struct place){fresh.offset, true};
}

static bool add_runs(struct state *state, const struct blas *gemm)
{
    struct range inner = {0, gemm->a.cols};
    int64_t length = RUN_TERMS / type_parts(gemm->c.type);

    for (int64_t k = 0; k < inner.end; k += length) {
        struct run run = {.inner = range_from(inner, k, length)};

        run.left = find_or_add(state, matrix_cols(gemm->a, run.inner), true);
        run.right = find_or_add(state, matrix_transpose(matrix_rows(gemm->b, run.inner)), false);
        if (state->used_bytes > state->capacity_bytes || !ARRAY_APPEND(state->runs, run))
            return false;
    }
    return true;
}

static bool is_eligible(const struct state *state, const struct blas *kernel)
{
    return kernel->op == BLAS_GEMM && kernel->alpha.im == 0 && kernel->beta.im == 0 &&
           min_int(kernel->c.rows, kernel->c.cols) >= state->min_edge &&
           kernel->a.cols >= state->min_depth;
}

/* cuBLAS's fast BF16 kernels need a multiple of 8 rows in c. */
static int64_t odd_rows(const void *state, const struct blas *kernel)
{
    int64_t rows = matrix_storage(kernel->c).rows;

    return rows > 128 && is_eligible(state, kernel) ? rows % 8 : 0;
}

static int64_t plan(void *context, const struct blas *kernel, struct range *parts)
{
    struct state *state = context;
    int first = state->runs.count;

    for (int attempt = 0; attempt < 2 && is_eligible(state, kernel); attempt++) {
        if (add_runs(state, kernel)) {
            *parts = (struct range){first, state->runs.count};
            return state->runs.count > first ? state->used_bytes : 0;
        }
        state->runs.count = first;
        state->splits.count = 0;
        state->used_bytes = 0;
    }
    return 0;
}

/* The lease's flag is set if the factor holds values that must be multiplied natively. */
static enum status split_factor(const struct lease *lease, struct matrix factor, bool is_left,
                                void *split)
{
    int64_t parts = type_parts(factor.type);
    struct split_job job = {
        .source = (const float *)factor.data,
        .split = split,
        .row_step = parts * (factor.trans ? factor.ld : 1),
        .k_step = parts * (factor.trans ? 1 : factor.ld),
        .rows = (int)(factor.rows * (is_left ? parts : 1)),
        .depth = (int)(factor.cols * parts),
        .padded_depth = padded_depth(factor),
        .is_left = is_left,
        .is_complex = parts == 2,
        .conj = factor.conj,
    };
    void *mapped = NULL;
    enum status status = cuda_memory_mapped(lease->flag, &mapped);

    job.unfit = mapped;
    return status
               ?: cuda_kernel_launch(lease->card->kernels.at[KERNEL_SPLIT],
                                     (unsigned)div_up(job.rows, SPLIT_TILE),
                                     (unsigned)job.padded_depth / SPLIT_TILE, SPLIT_THREADS, &job,
                                     lease->streams[QUEUE_COMPUTE]);
}

static enum status split_run(struct state *state, struct product *product, struct lease *lease)
{
    const struct run *run = &state->runs.at[state->next_run++];
    struct cuda_stream *stream = lease->streams[QUEUE_COMPUTE];
    enum status status = STATUS_OK;

    if (run->left.is_new)
        status = split_factor(lease, matrix_cols(product->kernel->a, run->inner), true,
                              product->workspace + run->left.offset);
    if (run->right.is_new && status == STATUS_OK)
        status = split_factor(lease, matrix_transpose(matrix_rows(product->kernel->b, run->inner)),
                              false, product->workspace + run->right.offset);
    state->has_split |= run->left.is_new || run->right.is_new;
    if (state->next_run < product->parts.end)
        return status;
    state->next_run = product->parts.begin;
    state->stage = state->has_split ? CHECKING : MULTIPLYING;
    return status || !state->has_split ? status : cuda_event_record(&lease->flag_ready, stream);
}

static enum status check_splits(struct state *state, const struct lease *lease)
{
    bool done = false;
    enum status status = cuda_event_poll(lease->flag_ready, &done);

    if (done) {
        state->unfit = *(volatile int *)lease->flag;
        state->stage = MULTIPLYING;
    }
    return status;
}

static enum status multiply_run(struct state *state, struct product *product, struct lease *lease)
{
    const struct run *run = &state->runs.at[state->next_run++];
    const struct blas *gemm = product->kernel;
    int parts = type_parts(gemm->c.type);

    product->used = scheme_bf16x6.name;
    return cuda_blas_gemm_bf16(
        lease->blas, SPLIT_TERMS * padded_depth(matrix_cols(gemm->a, run->inner)),
        (float)gemm->alpha.re, product->workspace + run->left.offset,
        product->workspace + run->right.offset, run->inner.begin > 0 ? 1 : (float)gemm->beta.re,
        matrix_make(TYPE_S, gemm->c.data, parts * gemm->c.rows, gemm->c.cols, parts * gemm->c.ld));
}

static enum status launch(struct product *product, struct lease *lease)
{
    struct state *state = product->state;

    if (state->unfit) {
        product->progress = LAUNCH_DONE;
        return cuda_blas_run(lease->blas, product->kernel);
    }
    if (product->progress == LAUNCH_DONE) {
        *lease->flag = 0; /* no split is in flight: each was waited for */
        state->stage = SPLITTING;
        state->next_run = product->parts.begin;
        state->has_split = false;
    }

    enum status status =
        state->stage == CHECKING
            ? check_splits(state, lease)
            : (state->stage == SPLITTING ? split_run : multiply_run)(state, product, lease);
    product->progress = state->stage == CHECKING ? LAUNCH_WAITING : LAUNCH_MORE;
    if (state->next_run == product->parts.end)
        product->progress = LAUNCH_DONE;
    return status;
}

const struct scheme scheme_bf16x6 = {flops, launch, "bf16x6", TYPE_S, RUN_TERMS, INT64_MAX,
                                     guess, load,   begin,    end,    odd_rows,  .plan = plan};
