/* The trial is c = x'x, natively and by the scheme. The columns of x repeat a sample, which has a
 * few columns of each kind of data. So the first blocks on c's diagonal show the error on each. */
#include "schemes/trial.h"

#include "cuda/emulation.h"

enum data { DATA_POSITIVE, DATA_SIGNED, DATA_WIDE, DATA_INTEGERS, DATA_KINDS };

enum { KIND_COLS = 16, SAMPLE_COLS = DATA_KINDS * KIND_COLS, COLUMN_BYTES = 16 * KIB };
enum { MIN_ORDER = 256, MAX_ORDER = 4096, TRIES = 3 };

/* No zeros, and no value far below the others, for which a scheme would leave the work alone. */
static double draw(enum data kind, uint64_t *state)
{
    double size = (double)(random_next(state) >> 11 | 1ULL << 45) * 0x1p-53;
    uint64_t bits = random_next(state) >> 32;
    double sign = bits & 1U << 31 ? -1 : 1;

    if (kind == DATA_INTEGERS)
        return sign * (double)(1 + (bits >> 16) % 63);
    if (kind == DATA_WIDE)
        return sign * size * (double)(1 << (bits >> 16) % 6);
    return kind == DATA_SIGNED ? sign * size : size;
}

static enum status send_sample(struct lease *lease, struct matrix sample, struct matrix x)
{
    struct cuda_stream *stream = lease->streams[QUEUE_COMPUTE];
    struct matrix first = matrix_cols(x, (struct range){0, SAMPLE_COLS});
    enum status status = cuda_stream_finish(lease->streams[QUEUE_UP]); /* it may use the slot */
    uint64_t state = 1;

    for (int64_t col = 0; col < sample.cols && status == STATUS_OK; col++) {
        for (int64_t row = 0; row < sample.rows; row++)
            matrix_store(sample, row, col, SCALAR(draw((enum data)(col / KIND_COLS), &state)));
    }
    status = status ?: cuda_copy(sample, first, stream);
    for (int64_t col = SAMPLE_COLS; col < x.cols; col += SAMPLE_COLS)
        status =
            status
                ?: cuda_copy(first, matrix_cols(x, (struct range){col, col + SAMPLE_COLS}), stream);
    return status;
}

/* Whether the errors are no larger, in their sum of squares, than those of adding the terms one by
 * one, as cuBLAS's native products do. For the integers that means none. The diagonal is left
 * out, since its sums of squares would hide the errors of the sums that cancel. */
static bool is_accurate(struct matrix sample, struct matrix result, enum data kind)
{
    int64_t begin = (int64_t)kind * KIND_COLS;
    long double errors = 0, plain_errors = 0;

    for (int64_t i = begin; i < begin + KIND_COLS; i++) {
        for (int64_t j = begin; j < i; j++) {
            long double exact = 0, plain = 0;

            for (int64_t k = 0; k < sample.rows; k++) {
                long double term =
                    (long double)matrix_load(sample, k, i).re * matrix_load(sample, k, j).re;

                exact += term;
                plain = sample.type == TYPE_S ? (float)(plain + term) : (double)(plain + term);
            }

            long double lower = matrix_load(result, i, j).re - exact;
            long double upper = matrix_load(result, j, i).re - exact;
            errors += lower * lower + upper * upper;
            plain_errors += 2 * (plain - exact) * (plain - exact);
        }
    }
    return errors <= plain_errors;
}

/* Lowers `best_s` to the card's time for the product's kernel. */
static enum status time_product(struct product *product, struct lease *lease, double *best_s)
{
    struct cuda_stream *stream = lease->streams[QUEUE_COMPUTE];
    double seconds = __builtin_inf();
    enum status status = cuda_stopwatch_start(&lease->stopwatch, stream)
                             ?: scheme_run(product, lease)
                             ?: cuda_stopwatch_stop(&lease->stopwatch, stream, &seconds);

    *best_s = min_real(*best_s, seconds);
    return status;
}

/* Sets `is_busy` if someone else's job takes turns on the card, as in runtime/neighbour.c but by
 * the card's clock. One slow round may be the host's doing. */
static enum status look_for_neighbour(struct lease *lease, struct matrix word, bool *is_busy)
{
    enum { ROUNDS = 3, STEPS = 4 };
    static const double FREE_ROUND_S = 1e-3;
    struct cuda_stream *stream = lease->streams[QUEUE_COMPUTE];

    for (int round = 0; round < ROUNDS && !*is_busy; round++) {
        enum status status = cuda_stopwatch_start(&lease->stopwatch, stream);
        double seconds = 0;

        for (int step = 0; step < STEPS; step++)
            status = status ?: cuda_matrix_zero(word, stream) ?: cuda_stream_finish(stream);
        status = status ?: cuda_stopwatch_stop(&lease->stopwatch, stream, &seconds);
        if (status != STATUS_OK || seconds < FREE_ROUND_S)
            return status;
    }
    *is_busy = true;
    return STATUS_OK;
}

/* The first try loads kernels. Those after it reuse what the scheme has converted, as most of a
 * large call does. */
static enum status compare(struct product *product, struct lease *lease, struct trial *trial)
{
    const struct blas *gemm = product->kernel;
    struct product native = {&scheme_native, .kernel = gemm};
    struct cuda_stream *stream = lease->streams[QUEUE_COMPUTE];
    struct range first = {0, SAMPLE_COLS};
    struct matrix corner = matrix_block(gemm->c, first, first);
    struct matrix sample = matrix_packed(matrix_cols(gemm->b, first), lease->up.slots[0].memory);
    struct matrix result = matrix_packed(corner, lease->up.slots[1].memory);
    struct matrix word = matrix_make(TYPE_S, gemm->c.data, 1, 1, 1);
    double native_s = __builtin_inf(), scheme_s = native_s;
    enum status status = send_sample(lease, sample, gemm->b);

    for (int try = 0; try < TRIES && status == STATUS_OK; try++) {
        if (try > 0)
            product->scheme->plan(product->state, gemm, &product->parts);
        status = look_for_neighbour(lease, word, &trial->is_disturbed);
        status = status ?: time_product(&native, lease, &native_s);
        status = status ?: time_product(product, lease, &scheme_s);
    }
    status = status ?: cuda_copy(corner, result, stream) ?: cuda_stream_finish(stream);
    if (status != STATUS_OK)
        return status;
    trial->speedup =
        (int)min_real(max_real(100 * native_s / scheme_s + 0.5, 1), TRIAL_MAX_PERCENT) / 100.0;
    trial->is_accurate = product->used != NULL;
    for (enum data kind = 0; kind < DATA_KINDS; kind++)
        trial->is_accurate &= is_accurate(sample, result, kind);
    return STATUS_OK;
}

static enum status take(struct lease *lease, int64_t bytes, char **memory)
{
    return lease_take(lease, bytes, lease->cap_bytes, (void **)memory);
}

static enum status run_at(const struct scheme *scheme, struct lease *lease, int64_t order,
                          struct trial *trial)
{
    enum type type = scheme->precision;
    int64_t depth = COLUMN_BYTES / type_bytes(type);
    struct blas gemm = {.op = BLAS_GEMM,
                        .alpha = SCALAR(1),
                        .b = matrix_make(type, NULL, depth, order, depth),
                        .c = matrix_make(type, NULL, order, order, order)};
    struct scheme_terms terms = {&gemm, scheme->max_workspace_bytes, .takes_all = true};
    struct product product = {scheme, scheme->begin(&terms), .kernel = &gemm};

    if (!product.state)
        return STATUS_NO_MEMORY;

    enum status status = take(lease, matrix_packed_bytes(gemm.b), &gemm.b.data)
                             ?: take(lease, matrix_packed_bytes(gemm.c), &gemm.c.data);
    gemm.a = matrix_transpose(gemm.b);
    if (status == STATUS_OK) {
        int64_t bytes = scheme->plan(product.state, &gemm, &product.parts);

        status = bytes > 0 ? take(lease, bytes, &product.workspace) : STATUS_NO_MEMORY;
    }
    status = status ?: compare(&product, lease, trial);
    scheme->end(product.state);
    pool_put_back(&lease->memory, gemm.b.data);
    pool_put_back(&lease->memory, gemm.c.data);
    pool_put_back(&lease->memory, product.workspace);
    return status;
}

enum status trial_run(const struct scheme *scheme, struct lease *lease, struct trial *trial)
{
    static const double ENOUGH_S = 10e-3; /* of the native product */
    double sum_flops = 2.0 * COLUMN_BYTES / (double)type_bytes(scheme->precision);
    double enough_flops = ENOUGH_S * lease->card->rates.flops[scheme->precision];
    int64_t order = MIN_ORDER;

    while (order < MAX_ORDER && (double)(order * order) * sum_flops < enough_flops)
        order *= 2;

    /* A lease with only a share of the memory runs beside other threads' calls. */
    *trial = (struct trial){.is_disturbed = lease->cap_bytes < lease->card->cap_bytes ||
                                            emulation_is_imposed(scheme->precision)};
    for (;; order /= 2) {
        enum status status = run_at(scheme, lease, order, trial);

        if (status != STATUS_NO_MEMORY || order == MIN_ORDER)
            return status;
        trial->is_cut_short = true;
    }
}
