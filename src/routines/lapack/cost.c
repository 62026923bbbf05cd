#include "routines/lapack/cost.h"

#include "routines/lapack/contract.h"

double cost_elimination(struct matrix a)
{
    double shorter = (double)min_int(a.rows, a.cols);

    return shorter * shorter * ((double)max_int(a.rows, a.cols) / 2 - shorter / 6);
}

void cost_add_reflections(struct cost *cost, enum phase_kind kind, struct matrix a, int64_t vectors)
{
    double count = (double)min_int(a.rows, a.cols);

    cost_add(cost, kind, a.type,
             (2 * (double)max_int(a.rows, a.cols) - count) * count * (double)vectors);
}

void cost_add_svd(struct cost *cost, struct matrix a, int64_t reflected, bool vectors)
{
    int64_t n = min_int(a.rows, a.cols);

    if (a.rows != a.cols) {
        cost_add(cost, PHASE_QR, a.type, 2 * cost_elimination(a));
        cost_add_reflections(cost, PHASE_APPLY_Q, a, reflected);
    }
    cost_add(cost, PHASE_BIDIAGONAL, a.type, cost_cube(n) * 4 / 3);
    if (vectors)
        cost_add(cost, PHASE_SINGULAR_VECTORS, a.type, cost_cube(n) * 3.5);
}

void cost_svd_needs(struct call *call, struct matrix a)
{
    int64_t n = min_int(a.rows, a.cols);
    struct matrix square = matrix_make(a.type, NULL, n, n, n);

    contract_needs(call, matrix_bytes(a) + 3 * matrix_bytes(square), SOLVER_GESVDP, square);
}
