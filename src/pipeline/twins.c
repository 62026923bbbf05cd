#include "pipeline/twins.h"

#include "base/array.h"
#include "cuda/kernels.h"

struct twin {
    struct matrix factor; /* one run of it, on the host */
    bool is_left;
    int64_t offset;
};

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

static struct twin_use find_or_add(struct twins *twins, struct matrix factor, bool is_left)
{
    int64_t row_bytes = tensor_row_bytes(factor, is_left), offset = twins->used_bytes;

    for (int i = twins->count - 1; i >= 0; i--) {
        const struct twin *twin = &twins->at[i];
        int64_t row = twin->is_left == is_left ? row_within(&twin->factor, &factor) : -1;

        if (row >= 0)
            return (struct twin_use){twin->offset + row * row_bytes, false};
    }
    if (ARRAY_MAKE_ROOM(twins->at, twins->count, twins->capacity))
        twins->at[twins->count++] = (struct twin){factor, is_left, offset};
    twins->used_bytes += factor.rows * row_bytes;
    return (struct twin_use){offset, true};
}

static bool add_runs(struct twins *twins, struct lane *lane, const struct blas *call)
{
    struct range inner = {0, call->a.cols};
    int64_t length = TENSOR_RUN / (type_is_complex(call->c.type) ? 2 : 1);

    for (int64_t k = 0; k < inner.end; k += length) {
        struct tensor_run run = {.inner = range_from(inner, k, length)};

        run.left = find_or_add(twins, matrix_cols(call->a, run.inner), true);
        run.right = find_or_add(twins, matrix_transpose(matrix_rows(call->b, run.inner)), false);
        if (twins->used_bytes > twins->capacity_bytes ||
            !ARRAY_MAKE_ROOM(lane->runs, lane->run_count, lane->run_capacity))
            return false;
        lane->runs[lane->run_count++] = run;
    }
    return true;
}

static bool is_eligible(const struct twins *twins, const struct blas *call)
{
    return twins->capacity_bytes > 0 && call->op == BLAS_GEMM && call->alpha.im == 0 &&
           call->beta.im == 0 && min_int(call->c.rows, call->c.cols) >= twins->min_edge &&
           call->a.cols >= twins->min_depth;
}

int64_t twins_odd_rows(const struct twins *twins, const struct blas *call)
{
    int64_t rows = matrix_storage(call->c).rows;

    return rows > 128 && is_eligible(twins, call) ? rows % 8 : 0;
}

void twins_plan(struct twins *twins, struct lane *lane, const struct blas *call, struct step *step)
{
    if (!is_eligible(twins, call))
        return;

    struct blas plain = call->c.trans ? blas_transpose(call) : *call;
    int first = lane->run_count;
    for (int attempt = 0; attempt < 2; attempt++) {
        if (add_runs(twins, lane, &plain)) {
            if (call->c.trans)
                step->kernel = blas_transpose(&step->kernel);
            step->runs = (struct range){first, lane->run_count};
            lane->bay_bytes[TWIN_BAY] = max_int(lane->bay_bytes[TWIN_BAY], twins->used_bytes);
            return;
        }
        lane->run_count = first;
        twins->count = 0;
        twins->used_bytes = 0;
    }
}
