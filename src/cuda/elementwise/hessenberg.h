/* One reflector of the reduction to Hessenberg form, with a thread for each row.
 *
 * The panel's reflectors so far multiply to I - Z V', and Y = A Z. Let x be the column below the
 * subdiagonal. The new reflector is e + scale x, where e is the unit vector of the subdiagonal's
 * row. So cuBLAS can make the products with x before the scale is known. */
#pragma once

#include "cuda/elementwise/common.h"

struct hessenberg_task {
    struct matrix a, v, z, y;
    struct matrix ax;        /* A x */
    struct matrix vx;        /* V' x, and then x' x */
    struct matrix tau, beta; /* the subdiagonal of `a` is not written, since all threads read it */
    int64_t *is_lost;        /* for the key */
    int64_t col, count;      /* the second counts the panel's earlier reflectors */
};

/* Also applies the panel's reflectors to the next column, from the right. The key is 1 if a
 * column is lost because all its squares underflow. */
KERNEL_FUNCTION uint64_t hessenberg_add_reflector(const struct hessenberg_task *task, int64_t i)
{
    enum type type = task->a.type;
    int64_t col = task->col, top = col + 1, count = task->count;
    struct scalar alpha = matrix_load(task->a, top, col), beta = alpha, tau = {0, 0},
                  scale = {0, 0};
    double squares = matrix_load(task->vx, count, 0).re;

    if (squares != 0 || alpha.im != 0) {
        beta = SCALAR(-copysign(sqrt(scalar_square(alpha) + squares), alpha.re));
        tau = scalar_over(scalar_minus(beta, alpha), beta);
        scale = scalar_over(SCALAR(1), scalar_minus(alpha, beta));
    }

    struct scalar v = SCALAR((double)(i == top));
    bool is_lost = false;
    if (i > top) {
        is_lost = scalar_is_zero(beta) && !scalar_is_zero(matrix_load(task->a, i, col));
        v = scalar_times(scale, matrix_load(task->a, i, col));
        matrix_store(task->a, i, col, v);
    } else if (i == top) {
        matrix_store(task->tau, col, 0, tau);
        matrix_store(task->beta, col, 0, beta);
    }
    matrix_store(task->v, i, count, v);

    /* The new columns are tau (v - Z V' v) and tau (A v - Y V' v). */
    struct strided ve = strided_across(task->v, top, 0), vx = strided_down(task->vx, 0, 0);
    struct strided z = strided_across(task->z, i, 0), y = strided_across(task->y, i, 0);
    struct scalar for_z = scalar_minus(scalar_minus(v, strided_dot(type, z, ve, true, count)),
                                       scalar_times(scale, strided_dot(type, z, vx, false, count)));
    struct scalar next =
        scalar_minus(matrix_load(task->a, i, top), strided_dot(type, y, ve, true, count));
    struct scalar of_x =
        scalar_minus(matrix_load(task->ax, i, 0), strided_dot(type, y, vx, false, count));
    struct scalar new_y = scalar_times(tau, scalar_plus(next, scalar_times(scale, of_x)));

    matrix_store(task->z, i, count, scalar_times(tau, for_z));
    matrix_store(task->y, i, count, new_y);
    matrix_store(task->a, i, top, scalar_minus(next, new_y));
    return is_lost;
}
