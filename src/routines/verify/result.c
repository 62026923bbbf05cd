#include "routines/verify/result.h"

bool result_is_solution(const struct result *result, struct term a)
{
    char op = (char)(arg_has(result->in, ARG_TRANSA) ? arg_flag(result->in, ARG_TRANSA) : 'N');

    return probe_elementwise(
        &result->probe, identity_solution(factor_plain(result->b.before), op, a, result->b.now));
}

bool result_is_one(const struct result *result, struct term product)
{
    int64_t n = result->a.now.rows;

    return probe_elementwise(&result->probe, (struct identity){n, n, 2 * n, TERM_ONE, {product}});
}

bool result_is_sorted(struct matrix values, double sign)
{
    for (int64_t i = 1; i < values.rows; i++) {
        if (sign * matrix_load(values, i, 0).re < sign * matrix_load(values, i - 1, 0).re)
            return false;
    }
    return isfinite(factor_peak(values));
}

bool result_has_trace(const struct result *result, struct matrix values, double norm)
{
    struct matrix a = result->a.before;
    struct scalar error = {0};
    double root = sqrt((double)a.rows);

    for (int64_t i = 0; i < a.rows; i++) {
        struct scalar value = matrix_load(values, i, 0);
        struct scalar diagonal = matrix_load(a, i, i);

        error.re += value.re - diagonal.re;
        error.im += type_is_complex(values.type) ? value.im - diagonal.im : 0;
    }
    /* Rounding may move all values one way, and their magnitudes add up to at most root * norm. */
    return scalar_size(error) <= probe_tolerance(&result->probe, (int64_t)(4 * root)) * root * norm;
}

bool result_has_norm(const struct result *result, struct matrix values, double norm)
{
    return fabs(sqrt(factor_squares(values)) - norm) <=
           probe_tolerance(&result->probe, result->probe.length) * norm;
}

bool result_is_equal(const struct result *result, double scale, int64_t n, struct term left,
                     struct term right)
{
    return n == 0 || probe_normwise(&result->probe, scale,
                                    (struct identity){n, n, result->probe.length, left, {right}});
}

bool result_is_orthonormal(const struct result *result, struct matrix q)
{
    struct identity is = identity_orthonormal(q);

    return q.cols == 0 || probe_normwise(&result->probe, 1, is);
}

/* As its adjoint, in which each row belongs to one eigenvalue. */
bool result_is_invariant(const struct result *result, double scale, struct factor a,
                         struct matrix v, struct factor w)
{
    return v.cols == 0 ||
           probe_normwise(&result->probe, scale, identity_adjoint(identity_invariant(a, v, w)));
}
