/* What cuBLAS cannot do with a view: permute it, copy its shape alone, or sum its moduli. */
#pragma once

#include "cuda/elementwise/common.h"

/* `rows` and `cols` are vectors of words. An empty one keeps the order. */
struct view_task {
    struct matrix from, to, rows, cols;
};

/* to(i, j) = from(rows(i), cols(j)), or zero if that is outside from's shape. */
KERNEL_FUNCTION void view_gather(const struct view_task *task, int64_t i, int64_t j)
{
    struct matrix from = task->from;
    int64_t row = matrix_is_empty(task->rows) ? i : *matrix_word(task->rows, i, 0);
    int64_t col = matrix_is_empty(task->cols) ? j : *matrix_word(task->cols, j, 0);
    bool is_outside = from.shape == SHAPE_LOWER   ? row - col < from.diagonal
                      : from.shape == SHAPE_UPPER ? row - col > from.diagonal
                                                  : false;

    matrix_store(task->to, i, j, is_outside ? SCALAR(0) : matrix_element(from, row, col));
}

/* to(i) = the sum of the moduli in row i, whatever from's shape. */
KERNEL_FUNCTION void view_sum_row(const struct view_task *task, int64_t i)
{
    double sum = 0;

    for (int64_t j = 0; j < task->from.cols; j++) {
        struct scalar value = matrix_load(task->from, i, j);

        sum += value.im == 0 ? fabs(value.re) : sqrt(scalar_square(value));
    }
    matrix_store(task->to, i, 0, SCALAR(sum));
}
