/* LAPACK's factorizations, solutions and inverses. Elimination has bounds for each element, and
 * reflections have them in norm. */
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/qr.h"
#include "routines/verify/result.h"

static struct pivots pivots_of(const struct args *in)
{
    return (struct pivots){arg_pointer(in, ARG_IPIV), in->int_bytes};
}

static bool holds_elementwise(const struct probe *probe, struct identity identity)
{
    return probe_elementwise(probe, &identity);
}

static struct term triangle(const struct args *in, struct matrix t)
{
    t.diagonal = 0;
    return TERM(factor_of(arg_flag(in, ARG_DIAG) == 'U' ? FORM_UNIT : FORM_PLAIN, t));
}

static bool is_lu(const struct result *result)
{
    struct identity is =
        identity_lu(factor_plain(result->a.before), result->a.now, pivots_of(result->in));

    return factor_pivots_valid(is.right[0].factors) && probe_elementwise(&result->probe, &is);
}

bool result_is_cholesky(const struct probe *probe, struct operand a)
{
    return holds_elementwise(probe, identity_cholesky(factor_of(FORM_HERMITIAN, a.before), a.now));
}

static bool is_solution(const struct result *result, struct term a)
{
    char op = (char)(arg_has(result->in, ARG_TRANSA) ? arg_flag(result->in, ARG_TRANSA) : 'N');

    return holds_elementwise(
        &result->probe, identity_solution(factor_plain(result->b.before), op, a, result->b.now));
}

static bool is_one(const struct result *result, struct term product)
{
    int64_t n = result->a.now.rows;

    return probe_elementwise(&result->probe, &(struct identity){n, n, 2 * n, TERM_ONE, {product}});
}

/* An inverse has a small residual on one side only, and these are the sides that the GPU gives. */
static bool is_lu_inverse(const struct result *result)
{
    struct term a = term_lu(result->a.before, pivots_of(result->in));

    return is_one(result,
                  TERM(factor_plain(result->a.now), a.factors[0], a.factors[1], a.factors[2]));
}

static bool is_triangular_inverse(const struct result *result)
{
    return is_one(result, TERM(triangle(result->in, result->a.before).factors[0],
                               triangle(result->in, result->a.now).factors[0]));
}

static bool is_cholesky_inverse(const struct result *result)
{
    const struct probe *probe = &result->probe;
    struct factor l = factor_plain(dense_lower(result->a.before));
    struct factor x = factor_of(FORM_HERMITIAN, result->a.now);
    double l_norm = probe_norm(probe, l);
    int64_t n = x.m.rows;

    return probe_normwise(probe, l_norm * probe_norm(probe, x) * l_norm,
                          &(struct identity){n, n, n, TERM_ONE, {TERM(factor_adjoint(l), x, l)}});
}

static struct factor reflectors(const struct args *in, struct matrix a, int64_t count)
{
    return (struct factor){FORM_REFLECTORS, matrix_cols(a, dense_first(count)),
                           .extra = contract_vector(in, ARG_TAU, in->type, count)};
}

/* A bound on the norm of reflectors that a caller gives, which need not be unitary. Each has the
 * eigenvalues 1 and 1 - tau |v|^2. */
static double growth(struct factor q)
{
    double product = 1;

    for (int64_t j = 0; j < q.m.cols; j++) {
        struct scalar tau = matrix_load(q.extra, j, 0);
        double v = 1 + factor_squares(matrix_block(q.m, (struct range){j + 1, q.m.rows},
                                                   (struct range){j, j + 1}));

        product *= max_real(1, (1 - tau.re * v) * (1 - tau.re * v) + tau.im * v * tau.im * v);
    }
    return sqrt(product);
}

static bool is_reflected(const struct result *result, double scale, struct matrix c,
                         struct term product, int64_t order)
{
    return probe_normwise(
        &result->probe, scale,
        &(struct identity){c.rows, c.cols, order, TERM(factor_plain(c)), {product}});
}

/* As a' = r' q', where a wrong element of r stays within one row. */
static bool is_qr(const struct result *result)
{
    struct factor a = factor_plain(result->a.before);
    struct matrix tau = contract_vector(result->in, ARG_TAU, a.m.type, min_int(a.m.rows, a.m.cols));
    struct identity is = identity_adjoint(identity_qr(a, result->a.now, tau));

    return probe_normwise(&result->probe, probe_norm(&result->probe, is.left.factors[0]), &is);
}

static bool is_q(const struct result *result)
{
    struct factor q = reflectors(result->in, result->a.before, arg_int(result->in, ARG_K));

    return is_reflected(result, growth(q), result->a.now, TERM(q), q.m.rows);
}

static bool is_product_with_q(const struct result *result)
{
    const struct args *in = result->in;
    bool left = arg_flag(in, ARG_SIDE) == 'L';
    struct factor c = factor_plain(result->b.before);
    int64_t order = left ? c.m.rows : c.m.cols, count = arg_int(in, ARG_K);
    struct factor q = reflectors(in, arg_matrix(in, ARG_A, order, count), count);

    q.adjoint = arg_flag(in, ARG_TRANSA) != 'N';
    return is_reflected(result, growth(q) * probe_norm(&result->probe, c), result->b.now,
                        left ? TERM(q, c) : TERM(c, q), order);
}

/* The normal equations b' a = x' a' a, with a row for each right-hand side. Singular values up to
 * `dropped` were taken as zero. Those equations square the condition, so at full rank the residual
 * must also be as long as the rows below the solution say. */
static bool is_least_squares(const struct result *result, struct matrix matrix, int64_t rank,
                             double dropped)
{
    const struct probe *probe = &result->probe;
    struct factor a = factor_plain(matrix);
    struct factor b = factor_plain(matrix_rows(result->b.before, dense_first(matrix.rows)));
    struct factor x = factor_plain(matrix_rows(result->b.now, dense_first(matrix.cols)));
    int64_t depth = result->b.now.rows, nrhs = b.m.cols;
    struct factor rest =
        factor_plain(matrix_rows(result->b.now, (struct range){matrix.cols, depth}));
    double a_norm = probe_norm(probe, a), b_norm = probe_norm(probe, b);
    double scale = a_norm * probe_norm(probe, x) + b_norm;
    double error =
        probe_residual(probe, &(struct identity){b.m.rows, nrhs, depth, TERM(b), {TERM(a, x)}}) -
        probe_residual(probe, &(struct identity){rest.m.rows, nrhs, .left = TERM(rest)});

    return (rank < min_int(matrix.rows, matrix.cols) ||
            probe_is_small(probe, error, scale, depth)) &&
           probe_normwise(probe, a_norm * scale + dropped * b_norm / probe_tolerance(probe, depth),
                          &(struct identity){nrhs,
                                             x.m.rows,
                                             depth,
                                             TERM(factor_adjoint(b), a),
                                             {TERM(factor_adjoint(x), factor_adjoint(a), a)}});
}

/* gels returns no tau, so its triangle is all that can be used of the factors: r' r = a' a. */
static bool gels_holds(const struct result *result)
{
    struct matrix a = result->a.before;
    struct factor tall = factor_plain(qr_tall(a));
    struct factor r = factor_plain(factors_upper(qr_tall(result->a.now)));
    double norm = probe_norm(&result->probe, tall);

    return probe_normwise(&result->probe, norm * norm,
                          &(struct identity){r.m.rows,
                                             r.m.rows,
                                             tall.m.rows,
                                             TERM(factor_adjoint(tall), tall),
                                             {TERM(factor_adjoint(r), r)}}) &&
           is_least_squares(result, arg_flag(result->in, ARG_TRANSA) == 'N' ? a : matrix_adjoint(a),
                            r.m.rows, 0);
}

static bool gelsd_holds(const struct result *result)
{
    struct matrix a = result->a.before;
    struct matrix s =
        contract_vector(result->in, ARG_S, type_real(a.type), min_int(a.rows, a.cols));
    struct range dropped = {arg_int(result->in, ARG_RANK), s.rows};

    return result_has_singular_values(result) &&
           is_least_squares(result, a, dropped.begin, factor_peak(matrix_rows(s, dropped)));
}

bool result_lapack_operands(struct result *result)
{
    const struct args *in = result->in;
    int64_t n = arg_int(in, ARG_N), m = arg_int_or(in, ARG_M, n);
    struct matrix *a = &result->a.now, *b = &result->b.now;

    if (arg_has(in, ARG_C)) {
        *b = arg_matrix(in, ARG_C, m, n);
        return false;
    }
    *a = arg_has(in, ARG_M) ? arg_matrix(in, ARG_A, m, n) : contract_square(in, ARG_A);
    if (!arg_flag_in(in, ARG_DIAG, "N"))
        *a = dense_strict(*a);
    if (arg_has(in, ARG_NRHS))
        *b = arg_matrix(in, ARG_B, max_int(m, n), arg_int(in, ARG_NRHS));
    else if (arg_has(in, ARG_B))
        *b = contract_square(in, ARG_B);
    return in->routine != ROUTINE_GETRS && in->routine != ROUTINE_POTRS &&
           in->routine != ROUTINE_TRTRS;
}

bool result_lapack_holds(const struct result *result, struct job *job)
{
    const struct args *in = result->in;
    struct matrix a = result->a.now;

    switch (in->routine) {
    case ROUTINE_GETRF:
        return is_lu(result);
    case ROUTINE_GESV:
        return is_lu(result) && is_solution(result, term_lu(a, pivots_of(in)));
    case ROUTINE_GETRS:
        return is_solution(result, term_lu(a, pivots_of(in)));
    case ROUTINE_GETRI:
        return is_lu_inverse(result);
    case ROUTINE_POTRF:
        return result_is_cholesky(&result->probe, result->a);
    case ROUTINE_POSV:
        return result_is_cholesky(&result->probe, result->a) &&
               is_solution(result, term_cholesky(a));
    case ROUTINE_POTRS:
        return is_solution(result, term_cholesky(a));
    case ROUTINE_POTRI:
        return is_cholesky_inverse(result);
    case ROUTINE_TRTRS:
        return is_solution(result, triangle(in, a));
    case ROUTINE_TRTRI:
        return is_triangular_inverse(result);
    case ROUTINE_GECON:
    case ROUTINE_POCON:
        return true; /* an estimate satisfies no identity */
    case ROUTINE_GEQRF:
        return is_qr(result);
    case ROUTINE_ORGQR:
    case ROUTINE_UNGQR:
        return is_q(result);
    case ROUTINE_ORMQR:
    case ROUTINE_UNMQR:
        return is_product_with_q(result);
    case ROUTINE_GELS:
        return gels_holds(result);
    case ROUTINE_GELSD:
        return gelsd_holds(result);
    case ROUTINE_GESVD:
    case ROUTINE_GESDD:
        return result_svd_holds(result);
    case ROUTINE_GEEV:
    case ROUTINE_GEEVX:
        return result_general_holds(result, job);
    default:
        /* The Hermitian eigenproblems. A routine that has no check yet never passes. */
        return arg_has(in, ARG_JOBZ) && arg_has(in, ARG_W) && result_hermitian_holds(result);
    }
}
