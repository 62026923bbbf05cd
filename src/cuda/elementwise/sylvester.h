/* A X + X B = C on one tile of C, for a lower A and an upper B with diagonal blocks of order 1
 * or 2.
 *
 * Block (I, J) of X needs those above it and those to its left. So all with the same I + J are
 * solved at once, as a wave, and are then subtracted from the rest of the tile. */
#pragma once

#include "cuda/elementwise/common.h"

/* The rows or the columns. `starts` has each block's first index, and `blocks` each index's block.
 */
struct sylvester_axis {
    struct matrix starts, blocks;
    struct range tile; /* in blocks */
};

struct sylvester_task {
    struct matrix a, b, c;
    struct sylvester_axis rows, cols;
    int64_t wave;
    double least_pivot;
};

KERNEL_FUNCTION struct range sylvester_block(const struct sylvester_axis *axis, int64_t block)
{
    return (struct range){*matrix_word(axis->starts, block, 0),
                          *matrix_word(axis->starts, block + 1, 0)};
}

/* Real equations of up to four unknowns, with their right sides as column 4. */
struct sylvester_system {
    int order, unknowns[4];
    double m[4][5];
};

KERNEL_FUNCTION void sylvester_exchange(double *x, double *y)
{
    double held = *x;

    *x = *y;
    *y = held;
}

/* Gauss-Jordan would lose the small residual, so this is elimination with complete pivoting.
 * Returns the least pivot's size. */
KERNEL_FUNCTION double sylvester_eliminate(struct sylvester_system *s)
{
    double least = INFINITY;

    for (int k = 0; k < s->order; k++) {
        int row = k, col = k;
        double largest = 0;

        for (int i = k; i < s->order; i++) {
            for (int j = k; j < s->order; j++) {
                if (fabs(s->m[i][j]) > largest) {
                    largest = fabs(s->m[i][j]);
                    row = i;
                    col = j;
                }
            }
        }
        least = largest < least ? largest : least;
        for (int j = 0; j < 5; j++)
            sylvester_exchange(&s->m[k][j], &s->m[row][j]);
        for (int i = 0; i < 4; i++)
            sylvester_exchange(&s->m[i][k], &s->m[i][col]);

        int unknown = s->unknowns[col];
        s->unknowns[col] = s->unknowns[k];
        s->unknowns[k] = unknown;
        for (int i = k + 1; i < s->order; i++) {
            double factor = s->m[i][k] / s->m[k][k];

            for (int j = 0; j < 5; j++)
                s->m[i][j] -= factor * s->m[k][j];
        }
    }
    for (int k = s->order - 1; k >= 0; k--) {
        for (int j = k + 1; j < s->order; j++)
            s->m[k][4] -= s->m[k][j] * s->m[j][4];
        s->m[k][4] /= s->m[k][k];
    }
    return least;
}

KERNEL_FUNCTION double sylvester_solve_real(const struct sylvester_task *task, struct range rows,
                                            struct range cols)
{
    int tall = (int)(rows.end - rows.begin) - 1; /* an unknown's row is its low bit, if this is 1 */
    struct sylvester_system s = {(int)(cols.end - cols.begin) << tall, {0, 1, 2, 3}, {{0}}};

    for (int e = 0; e < s.order; e++) {
        int64_t i = rows.begin + (e & tall), j = cols.begin + (e >> tall);

        for (int u = 0; u < s.order; u++) {
            int64_t p = rows.begin + (u & tall), q = cols.begin + (u >> tall);

            s.m[e][u] = (q == j ? matrix_load(task->a, i, p).re : 0) +
                        (p == i ? matrix_load(task->b, q, j).re : 0);
        }
        s.m[e][4] = matrix_load(task->c, i, j).re;
    }

    double least = sylvester_eliminate(&s);
    for (int e = 0; e < s.order; e++)
        matrix_store(task->c, rows.begin + (s.unknowns[e] & tall),
                     cols.begin + (s.unknowns[e] >> tall), SCALAR(s.m[e][4]));
    return least;
}

/* A thread for each block row of the tile. The key is 1 if a pivot is too small. */
KERNEL_FUNCTION uint64_t sylvester_solve(const struct sylvester_task *task, int64_t thread)
{
    int64_t row = task->rows.tile.begin + thread, col = task->wave - row;

    if (col < task->cols.tile.begin || col >= task->cols.tile.end)
        return 0;

    struct range rows = sylvester_block(&task->rows, row), cols = sylvester_block(&task->cols, col);
    if (rows.end - rows.begin + cols.end - cols.begin > 2)
        return !(sylvester_solve_real(task, rows, cols) > task->least_pivot);

    int64_t i = rows.begin, j = cols.begin;
    struct scalar pivot = scalar_plus(matrix_load(task->a, i, i), matrix_load(task->b, j, j));
    matrix_store(task->c, i, j, scalar_over(matrix_load(task->c, i, j), pivot));
    return !(scalar_size(pivot) > task->least_pivot);
}

/* The sum of left(i, k) right(k, j) over the indices k of one block, if that is in the tile. */
KERNEL_FUNCTION struct scalar sylvester_terms(struct matrix left, struct matrix right, int64_t i,
                                              int64_t j, const struct sylvester_axis *axis,
                                              int64_t block)
{
    struct scalar sum = {0, 0};

    if (block < axis->tile.begin)
        return sum;

    struct range inner = sylvester_block(axis, block);
    for (int64_t k = inner.begin; k < inner.end; k++)
        sum = scalar_plus(sum, scalar_times(matrix_load(left, i, k), matrix_load(right, k, j)));
    return sum;
}

/* A thread for each element of the tile. */
KERNEL_FUNCTION void sylvester_update(const struct sylvester_task *task, int64_t i, int64_t j)
{
    i += *matrix_word(task->rows.starts, task->rows.tile.begin, 0);
    j += *matrix_word(task->cols.starts, task->cols.tile.begin, 0);

    int64_t row = *matrix_word(task->rows.blocks, i, 0),
            col = *matrix_word(task->cols.blocks, j, 0);
    if (row + col > task->wave)
        element_subtract(
            task->c, i, j,
            scalar_plus(sylvester_terms(task->a, task->c, i, j, &task->rows, task->wave - col),
                        sylvester_terms(task->c, task->b, i, j, &task->cols, task->wave - row)));
}
