#include "routines/lapack/cost.h"

double cost_elimination(struct matrix a)
{
    double shorter = (double)min_int(a.rows, a.cols);

    return shorter * shorter * ((double)max_int(a.rows, a.cols) / 2 - shorter / 6);
}

void cost_add_reflections(struct cost *cost, enum phase_kind kind, struct matrix a, int64_t vectors)
{
    double count = (double)min_int(a.rows, a.cols);

    cost_add(cost, kind, a,
             (2 * (double)max_int(a.rows, a.cols) - count) * count * (double)vectors);
}

void cost_add_svd(struct cost *cost, struct matrix a, int64_t reflected, bool vectors)
{
    int64_t n = min_int(a.rows, a.cols);
    struct matrix square = matrix_make(a.type, a.data, n, n, a.ld);

    if (a.rows != a.cols) {
        cost_add(cost, PHASE_QR, a, 2 * cost_elimination(a));
        cost_add_reflections(cost, PHASE_APPLY_Q, a, reflected);
    }
    cost_add(cost, PHASE_BIDIAGONAL, square, cost_cube(n) * 4 / 3);
    if (vectors)
        cost_add(cost, PHASE_SINGULAR_VECTORS, square, cost_cube(n) * 3.5);
}
