/* Eigenvalues and singular values. Without their vectors, only their order and sums can be tested.
 */
#include "routines/lapack/balance.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/verify/result.h"

static double real_at(struct matrix m, int64_t row, int64_t col)
{
    return matrix_load(m, row, col).re;
}

/* Ascending for a `sign` of 1, and descending for -1. */
static bool is_sorted(struct matrix values, double sign)
{
    for (int64_t i = 1; i < values.rows; i++) {
        if (sign * real_at(values, i, 0) < sign * real_at(values, i - 1, 0))
            return false;
    }
    return isfinite(factor_peak(values));
}

/* The eigenvalues add up to the trace. `norm` is a's Frobenius norm. */
static bool has_trace(const struct result *result, struct matrix values, double norm)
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

/* Unitary transformations keep the Frobenius norm. */
static bool has_norm(const struct result *result, struct matrix values, double norm)
{
    return fabs(sqrt(factor_squares(values)) - norm) <=
           probe_tolerance(&result->probe, result->probe.length) * norm;
}

/* An identity between matrices of order n. */
static bool is_equal(const struct result *result, double scale, int64_t n, struct term left,
                     struct term right)
{
    return n == 0 || probe_normwise(&result->probe, scale,
                                    &(struct identity){n, n, result->probe.length, left, {right}});
}

static bool is_orthonormal(const struct result *result, struct matrix q)
{
    struct identity is = identity_orthonormal(q);

    return q.cols == 0 || probe_normwise(&result->probe, 1, &is);
}

/* a v = v w, as its adjoint, in which each row belongs to one eigenvalue. */
static bool is_invariant(const struct result *result, double scale, struct factor a,
                         struct matrix v, struct factor w)
{
    struct factor rows = factor_plain(matrix_adjoint(v));

    return v.cols == 0 || probe_normwise(&result->probe, scale,
                                         &(struct identity){v.cols,
                                                            v.rows,
                                                            v.rows,
                                                            TERM(rows, factor_adjoint(a)),
                                                            {TERM(factor_adjoint(w), rows)}});
}

static struct matrix singular_values(const struct result *result)
{
    struct matrix a = result->a.now;

    return contract_vector(result->in, ARG_S, type_real(a.type), min_int(a.rows, a.cols));
}

bool result_has_singular_values(const struct result *result)
{
    struct matrix s = singular_values(result);

    return is_sorted(s, -1) && real_at(s, s.rows - 1, 0) >= 0 &&
           has_norm(result, s, sqrt(factor_squares(result->a.before)));
}

/* The left or the right singular vectors as columns; none if they are not wanted. */
static struct matrix singular_vectors(const struct result *result, bool left)
{
    const struct args *in = result->in;
    int64_t m = result->a.now.rows, n = result->a.now.cols;
    char job = arg_flag(in, arg_has(in, ARG_JOBZ) ? ARG_JOBZ : left ? ARG_JOBU : ARG_JOBVT);
    bool in_a = job == 'O' && (!arg_has(in, ARG_JOBZ) || left == (m >= n));
    int64_t count = job == 'N' ? 0 : job != 'A' ? min_int(m, n) : left ? m : n;

    if (left)
        return arg_matrix(in, in_a ? ARG_A : ARG_U, m, count);
    return matrix_adjoint(arg_matrix(in, in_a ? ARG_A : ARG_VT, count, n));
}

bool result_svd_holds(const struct result *result)
{
    struct matrix u = singular_vectors(result, true), v = singular_vectors(result, false);
    struct factor a = factor_plain(result->a.before);
    struct factor s = factor_of(FORM_DIAGONAL, singular_values(result));
    struct range shared = dense_first(s.m.rows);

    if (!result_has_singular_values(result) || !is_orthonormal(result, u) ||
        !is_orthonormal(result, v))
        return false;

    double norm = real_at(s.m, 0, 0);
    if (u.cols > 0 && v.cols > 0) {
        struct identity is =
            identity_spectral(a, matrix_cols(u, shared), s.m, matrix_cols(v, shared));

        return probe_normwise(&result->probe, norm, &is);
    }
    if (u.cols == 0 && v.cols == 0)
        return true;

    /* One side alone: v' a' a v = s^2, or the same for u and a'. */
    struct factor q = factor_plain(matrix_cols(v.cols > 0 ? v : u, shared));
    a = v.cols > 0 ? a : factor_adjoint(a);
    return is_equal(result, norm * norm, s.m.rows, TERM(s, s),
                    TERM(factor_adjoint(q), factor_adjoint(a), a, q));
}

/* With b = l l' and unitary y, x is l y for type 3 and inverse(l') y for the others, whose errors
 * therefore grow with the condition of l. */
static bool is_generalized_basis(const struct result *result, struct factor a,
                                 struct matrix vectors, struct factor w)
{
    const struct probe *probe = &result->probe;
    struct factor b = factor_of(FORM_HERMITIAN, result->b.before);
    struct factor x = factor_plain(vectors), adjoint = factor_adjoint(x);
    int64_t type = arg_int(result->in, ARG_ITYPE), n = vectors.rows;
    double a_norm = probe_norm(probe, a), b_norm = probe_norm(probe, b);

    if (type == 3)
        return is_equal(result, b_norm, n, TERM(b), TERM(x, adjoint)) &&
               is_equal(result, a_norm * b_norm, n, TERM(w), TERM(adjoint, a, x));

    double x_norm = probe_norm(probe, x), condition = x_norm * sqrt(b_norm);
    return is_equal(result, condition * condition, n, TERM_ONE, TERM(adjoint, b, x)) &&
           (type == 1 ? is_equal(result, a_norm * x_norm * x_norm * condition, n, TERM(w),
                                 TERM(adjoint, a, x))
                      : is_equal(result, a_norm * condition * condition * condition, n, TERM(a),
                                 TERM(x, w, adjoint)));
}

static double hermitian_frobenius(struct matrix t)
{
    double squares = 2 * factor_squares(dense_strict(t));

    for (int64_t i = 0; i < t.rows; i++)
        squares += real_at(t, i, i) * real_at(t, i, i);
    return sqrt(squares);
}

bool result_hermitian_holds(const struct result *result)
{
    const struct args *in = result->in;
    struct factor a = factor_of(FORM_HERMITIAN, result->a.before);
    int64_t n = a.m.rows, found = arg_int_or(in, ARG_FOUND, n);
    struct factor w =
        factor_of(FORM_DIAGONAL, contract_vector(in, ARG_W, type_real(in->type), found));
    struct matrix z = arg_matrix(in, arg_has(in, ARG_Z) ? ARG_Z : ARG_A, n, found);
    bool has_vectors = arg_flag(in, ARG_JOBZ) == 'V';

    if (!is_sorted(w.m, 1))
        return false;
    if (arg_has(in, ARG_ITYPE))
        return result_is_cholesky(&result->probe, result->b) &&
               (!has_vectors || is_generalized_basis(result, a, z, w));
    if (has_vectors)
        return is_orthonormal(result, z) &&
               is_invariant(result, probe_norm(&result->probe, a), a, z, w);

    double norm = hermitian_frobenius(a.m);
    return found < n || (has_trace(result, w.m, norm) && has_norm(result, w.m, norm));
}

/* Residuals are small for the balanced matrix. Undoing its scaling can enlarge them this much. */
static double balancing_spread(struct job *job, struct matrix a)
{
    struct balance balance = balance_find(job, a);
    double least = INFINITY, most = 0;

    for (int64_t i = 0; job_ok(job) && i < a.rows; i++) {
        least = min_real(least, balance.scale[i]);
        most = max_real(most, balance.scale[i]);
    }
    return most / least;
}

bool result_general_holds(const struct result *result, struct job *job)
{
    const struct args *in = result->in;
    struct factor a = factor_plain(result->a.before);
    int64_t n = a.m.rows;
    int64_t left = arg_flag(in, ARG_JOBVL) == 'V' ? n : 0;
    int64_t right = arg_flag(in, ARG_JOBVR) == 'V' ? n : 0;
    struct factor w = factor_of(
        FORM_DIAGONAL, contract_vector(in, arg_has(in, ARG_W) ? ARG_W : ARG_WR, in->type, n));
    double norm = sqrt(factor_squares(a.m));
    double scale = left + right > 0 ? norm * balancing_spread(job, a.m) : 0;

    if (arg_has(in, ARG_WI))
        w.extra = contract_vector(in, ARG_WI, in->type, n);
    return has_trace(result, w.m, norm) && isfinite(factor_peak(w.extra)) &&
           is_invariant(result, scale, a, arg_matrix(in, ARG_VR, n, right), w) &&
           is_invariant(result, scale, factor_adjoint(a), arg_matrix(in, ARG_VL, n, left),
                        factor_adjoint(w));
}
