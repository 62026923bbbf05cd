#include "routines/lapack/cost.h"

#include "routines/lapack/contract.h"

void cost_add_elimination(struct cost *cost, enum phase_kind kind, struct matrix a)
{
    int64_t n = min_int(a.rows, a.cols);
    double fmas = (double)n * (double)n * ((double)max_int(a.rows, a.cols) / 2 - (double)n / 6);

    cost_add(cost, kind, kind == PHASE_LU ? fmas : 2 * fmas, a.rows, a.cols, n);
}

void cost_add_reflections(struct cost *cost, enum phase_kind kind, struct matrix a, int64_t vectors)
{
    int64_t length = max_int(a.rows, a.cols), count = min_int(a.rows, a.cols);

    /* In forming Q, each reflector skips the columns before its own. */
    int64_t met = kind == PHASE_FORM_Q ? vectors - count / 2 : vectors;
    cost_add(cost, kind, (2 * (double)length - (double)count) * (double)count * (double)met, length,
             vectors, count);
}

void cost_add_reduction(struct cost *cost, struct matrix a, int64_t reflected)
{
    bool is_wide = a.rows < a.cols;

    cost_add_elimination(cost, is_wide ? PHASE_LQ : PHASE_QR, is_wide ? matrix_transpose(a) : a);
    cost_add_reflections(cost, PHASE_APPLY_Q, a, reflected);
}

void cost_add_svd(struct cost *cost, struct matrix a, int64_t reflected, bool vectors)
{
    if (a.rows != a.cols)
        cost_add_reduction(cost, a, reflected);
    cost_add_square(cost, PHASE_BIDIAGONAL, 4.0 / 3, min_int(a.rows, a.cols));
    cost_add_square(cost, PHASE_SINGULAR_VECTORS, vectors ? 3.5 : 0, min_int(a.rows, a.cols));
}

void cost_svd_needs(struct call *call, struct matrix a)
{
    int64_t n = min_int(a.rows, a.cols);
    struct matrix square = matrix_make(a.type, NULL, n, n, n);

    contract_needs(call, matrix_bytes(a) + 3 * matrix_bytes(square), SOLVER_GESVDP, square);
}
