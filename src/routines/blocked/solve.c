/* trtrs and potrs. */
#include "routines/blocked/solve.h"

#include "routines/blocked/blocked.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"

int64_t solve_check_diagonal(struct steps *steps, struct matrix t)
{
    for (int64_t i = 0, n = steps_are_real(steps) ? t.cols : 0; i < n; i++) {
        double size = scalar_size(matrix_load(t, i, i));

        if (size == 0) {
            steps_check(steps, STATUS_INFO);
            return i + 1;
        }
        if (!check_is_safe(t.type, size))
            steps_check(steps, STATUS_RANGE);
    }
    return 0;
}

void solve_triangle(struct steps *steps, struct matrix t, bool is_unit, char op, struct matrix c)
{
    if (op != 'N')
        t = op == 'C' ? matrix_adjoint(t) : matrix_transpose(t);
    steps_blas(steps, &(struct blas){BLAS_TRSM, is_unit, SCALAR(1), .a = t, .c = c});
}

void solve_cholesky(struct steps *steps, struct matrix t, struct matrix c)
{
    solve_triangle(steps, dense_lower(t), false, 'N', c);
    solve_triangle(steps, dense_lower(t), false, 'C', c);
}

int64_t blocked_triangular_solve(struct steps *steps, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix t = contract_square(in, ARG_A), b = contract_right_sides(in);
    bool is_unit = arg_flag(in, ARG_DIAG) == 'U';

    if (!is_unit)
        solve_check_diagonal(steps, t);
    if (arg_has(in, ARG_DIAG))
        solve_triangle(steps, t, is_unit, arg_flag(in, ARG_TRANSA), b);
    else
        solve_cholesky(steps, t, b);
    return 0;
}
