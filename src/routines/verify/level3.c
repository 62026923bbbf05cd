/* The formulas of base/blas.h, element by element. */
#include <float.h>
#include <string.h>

#include "routines/lapack/check.h"
#include "routines/verify/result.h"

static struct factor triangle(const struct blas *call)
{
    return factor_of(call->unit_diagonal ? FORM_UNIT : FORM_PLAIN, call->a);
}

static enum form mirrored(enum blas_op op)
{
    return blas_is_hermitian(op) ? FORM_HERMITIAN : FORM_SYMMETRIC;
}

static bool is_moderate(struct matrix m)
{
    return factor_peak(m) <= check_safe_size(m.type);
}

/* A NaN, an Inf or a huge value in a solution leaves no residual to judge, and a singular or badly
 * conditioned triangle rightly gives them. So the CPU solves for the first such column. */
static bool may_blow_up(const struct result *result, const struct blas *call)
{
    struct blas column = *call;
    struct matrix read = factor_view(triangle(call));
    int64_t j = 0;

    while (is_moderate(matrix_cols(call->c, (struct range){j, j + 1})))
        j++;
    column.c = matrix_cols(call->c, (struct range){j, j + 1});
    column.c.data = (char *)result->probe.vectors;
    if (call->a.conj) /* only one side can express that */
        column.c.trans = !call->a.trans;
    column.c.ld = column.c.trans ? 1 : call->c.rows;
    for (int64_t i = 0; i < call->c.rows; i++)
        memcpy(matrix_at(column.c, i, 0), matrix_at(result->c.before, i, j),
               (size_t)type_bytes(call->c.type));
    result->cpu->put(result->cpu->context, &column);
    return !is_moderate(read) || factor_peak(column.c) > sqrt(check_safe_size(read.type));
}

/* A library may scale an operand by alpha first, and so overflow where the result would not. */
static bool overflows_early(const struct blas *call, struct matrix operand)
{
    double peak = factor_peak(operand);
    double limit = type_real(operand.type) == TYPE_S ? FLT_MAX : DBL_MAX;

    return isfinite(peak) && peak * scalar_size(call->alpha) > limit;
}

bool result_level3_holds(const struct result *result)
{
    const struct blas *call = &result->call->blas;
    struct probe probe = result->probe;
    enum blas_op op = call->op;
    bool is_update = blas_is_rank_update(op);
    struct factor a = factor_plain(call->a), b = factor_plain(call->b);
    struct factor c = factor_of(is_update ? mirrored(op) : FORM_PLAIN, call->c);
    struct factor old = factor_of(c.form, result->c.before);
    struct identity is = {c.m.rows, c.m.cols, a.m.cols, TERM(c), {{call->beta, {old}}}};
    struct term *product = &is.right[1];

    probe.all_finite = false;
    if (op == BLAS_TRSM) {
        is.left = (struct term){call->alpha, {old}};
        *product = TERM(triangle(call), c);
        return (is_moderate(call->c) || may_blow_up(result, call)) && probe_elementwise(&probe, is);
    }
    if (op == BLAS_TRMM) {
        *product = TERM(triangle(call), old);
    } else if (op == BLAS_GEMMT) {
        *product = TERM({FORM_PRODUCT, call->a, call->b, .part = call->c.shape});
    } else if (blas_is_rank_k(op)) {
        *product = TERM(a, factor_plain(blas_prime(op, call->a)));
    } else if (blas_is_rank_2k(op)) {
        *product = TERM(a, factor_plain(blas_prime(op, call->b)));
        is.right[2] = TERM(b, factor_plain(blas_prime(op, call->a)));
        is.right[2].times = op == BLAS_HER2K ? scalar_conj(call->alpha) : call->alpha;
        is.depth *= 2;
    } else {
        *product = TERM(op == BLAS_GEMM ? a : factor_of(mirrored(op), call->a), b);
    }
    product->times = call->alpha;
    return probe_elementwise(&probe, is) || overflows_early(call, call->a) ||
           overflows_early(call, op == BLAS_TRMM ? old.m : call->b);
}
