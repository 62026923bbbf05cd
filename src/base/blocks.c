#include "base/blocks.h"

static struct matrix as_full(struct matrix m)
{
    return matrix_shaped(m, SHAPE_FULL);
}

static struct matrix symm_factor(const struct blas *call, struct range rows, struct range inner)
{
    struct matrix stored = matrix_block(call->a, rows, inner);

    if (rows.begin == inner.begin)
        return stored;
    if (matrix_elements(stored) > 0)
        return as_full(stored);
    return blas_prime(call->op, as_full(matrix_block(call->a, inner, rows)));
}

int product_factors(const struct blas *call, struct block block, struct matrix left[2],
                    struct matrix right[2])
{
    left[0] = blas_is_symm(call->op) ? symm_factor(call, block.rows, block.inner)
                                     : matrix_block(call->a, block.rows, block.inner);
    if (blas_is_rank_k(call->op)) {
        right[0] = blas_prime(call->op, matrix_block(call->a, block.cols, block.inner));
    } else if (blas_is_rank_2k(call->op)) {
        left[1] = matrix_block(call->b, block.rows, block.inner);
        right[0] = blas_prime(call->op, matrix_block(call->b, block.cols, block.inner));
        right[1] = blas_prime(call->op, matrix_block(call->a, block.cols, block.inner));
        return 2;
    } else {
        right[0] = matrix_block(call->b, block.inner, block.cols);
    }
    return 1;
}

static struct scalar beta_for(const struct blas *call, struct block block)
{
    return block.inner.begin == 0 ? call->beta : SCALAR(1);
}

void product_gemms(const struct blas *call, struct block block, const struct blas_sink *sink)
{
    struct matrix c = matrix_block(call->c, block.rows, block.cols), left[2], right[2];

    if (matrix_elements(c) == 0)
        return;

    int terms = product_factors(call, block, left, right);
    for (int i = 0; i < terms; i++) {
        struct blas step = {
            .op = BLAS_GEMM,
            .alpha = i > 0 && blas_is_hermitian(call->op) ? scalar_conj(call->alpha) : call->alpha,
            .beta = i > 0 ? SCALAR(1) : beta_for(call, block),
            .a = left[i],
            .b = right[i],
            .c = c,
        };
        sink->put(sink->context, &step);
    }
}

static void on_diagonal(const struct blas *call, struct block block, const struct blas_sink *sink)
{
    struct blas step = *call;
    struct matrix left[2], right[2];
    int terms = product_factors(call, block, left, right);

    step.beta = beta_for(call, block);
    step.a = left[0];
    if (!blas_is_rank_k(call->op))
        step.b = terms == 2 ? left[1] : right[0];
    step.c = matrix_block(call->c, block.rows, block.cols);
    sink->put(sink->context, &step);
}

void product_block(const struct blas *call, struct block block, const struct blas_sink *sink)
{
    /* The diagonal that matters is a's in symm, and c's in the others. */
    struct range *across = blas_is_symm(call->op) ? &block.inner : &block.cols;
    struct range rows = block.rows, all = *across, diagonal = range_common(rows, all);

    if (range_size(block.rows) <= 0 || range_size(block.cols) <= 0 || range_size(block.inner) <= 0)
        return;
    if (call->op == BLAS_GEMM || range_size(diagonal) <= 0) {
        product_gemms(call, block, sink);
        return;
    }
    if (range_size(diagonal) == range_size(rows) && range_size(diagonal) == range_size(all)) {
        on_diagonal(call, block, sink);
        return;
    }

    /* For each row the parts come from left to right, so that beta is applied first. */
    const struct range parts[][2] = {
        {{rows.begin, diagonal.begin}, all},
        {diagonal, {all.begin, diagonal.begin}},
        {diagonal, diagonal},
        {diagonal, {diagonal.end, all.end}},
        {{diagonal.end, rows.end}, all},
    };
    for (int i = 0; i < COUNT_OF(parts); i++) {
        block.rows = parts[i][0];
        *across = parts[i][1];
        product_block(call, block, sink);
    }
}

bool triangular_goes_down(const struct blas *call)
{
    return (call->op == BLAS_TRSM) == (call->a.shape == SHAPE_LOWER);
}

void triangular_steps(const struct blas *call, struct range rows, struct range cols,
                      struct blas *diagonal, struct blas *update)
{
    struct range others = call->a.shape == SHAPE_LOWER ? (struct range){0, rows.begin}
                                                       : (struct range){rows.end, call->a.rows};

    *diagonal = *call;
    diagonal->a = matrix_block(call->a, rows, rows);
    diagonal->c = matrix_block(call->c, rows, cols);
    *update = (struct blas){
        .op = BLAS_GEMM,
        .alpha = call->alpha,
        .beta = SCALAR(1),
        .a = as_full(matrix_block(call->a, rows, others)),
        .b = matrix_block(call->c, others, cols),
        .c = diagonal->c,
    };
    if (call->op == BLAS_TRSM && range_size(others) > 0) {
        update->alpha = SCALAR(-1);
        update->beta = call->alpha;
        diagonal->alpha = SCALAR(1);
    }
}

void triangular_block(const struct blas *call, struct range rows, struct range cols,
                      const struct blas_sink *sink)
{
    struct blas diagonal, update;

    triangular_steps(call, rows, cols, &diagonal, &update);
    if (call->op == BLAS_TRSM && !matrix_is_empty(update.a))
        sink->put(sink->context, &update);
    sink->put(sink->context, &diagonal);
    if (call->op == BLAS_TRMM && !matrix_is_empty(update.a))
        sink->put(sink->context, &update);
}
