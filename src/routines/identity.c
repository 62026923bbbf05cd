#include "routines/identity.h"

struct factor factor_adjoint(struct factor f)
{
    if (f.form >= FORM_DIAGONAL) {
        f.adjoint = !f.adjoint;
    } else if (f.form == FORM_PRODUCT) {
        struct matrix left = matrix_adjoint(f.extra);

        f.extra = matrix_adjoint(f.m);
        f.m = left;
        f.part = f.part == SHAPE_LOWER ? SHAPE_UPPER : SHAPE_LOWER;
    } else {
        f.m = matrix_adjoint(f.m);
    }
    return f;
}

int64_t factor_pivot(const struct factor *f, int64_t j)
{
    const void *rows = f->pivots.rows;

    return (f->pivots.int_bytes == 8 ? ((const int64_t *)rows)[j] : ((const int32_t *)rows)[j]) - 1;
}

bool factor_pivots_valid(const struct factor *f)
{
    for (int64_t j = 0; j < min_int(f->m.rows, f->m.cols); j++) {
        if (factor_pivot(f, j) < j || factor_pivot(f, j) >= f->m.rows)
            return false;
    }
    return true;
}

struct matrix factors_upper(struct matrix factors)
{
    struct range rows = {0, min_int(factors.rows, factors.cols)};

    return matrix_shaped(matrix_rows(factors, rows), SHAPE_UPPER);
}

struct term term_lu(struct matrix factors, struct pivots pivots)
{
    struct matrix l = matrix_transpose(factors_upper(matrix_transpose(factors)));

    return TERM({FORM_PIVOTS, factors, .pivots = pivots}, factor_of(FORM_UNIT, l),
                factor_plain(factors_upper(factors)));
}

struct term term_cholesky(struct matrix t)
{
    struct matrix l = t.shape == SHAPE_UPPER ? matrix_adjoint(t) : t;

    return TERM(factor_plain(l), factor_plain(matrix_adjoint(l)));
}

static struct term term_adjoint(struct term term)
{
    struct term adjoint = {.times = scalar_conj(term.times)};
    int count = 0;

    for (int i = TERM_FACTORS - 1; i >= 0; i--) {
        if (term.factors[i].form != FORM_NONE)
            adjoint.factors[count++] = factor_adjoint(term.factors[i]);
    }
    return adjoint;
}

struct identity identity_adjoint(struct identity identity)
{
    struct identity adjoint = {identity.cols, identity.rows, identity.depth,
                               .left = term_adjoint(identity.left)};

    for (int i = 0; i < IDENTITY_TERMS; i++)
        adjoint.right[i] = term_adjoint(identity.right[i]);
    return adjoint;
}

static struct identity equal(struct factor a, int64_t depth, struct term product)
{
    return (struct identity){a.m.rows, a.m.cols, depth, TERM(a), {product}};
}

struct identity identity_lu(struct factor a, struct matrix factors, struct pivots pivots)
{
    return equal(a, min_int(factors.rows, factors.cols), term_lu(factors, pivots));
}

struct identity identity_cholesky(struct factor a, struct matrix t)
{
    return equal(a, t.rows, term_cholesky(t));
}

struct identity identity_qr(struct factor a, struct matrix factors, struct matrix tau)
{
    struct matrix v = matrix_cols(factors, (struct range){0, tau.rows});

    return equal(a, factors.rows,
                 TERM({FORM_REFLECTORS, v, .extra = tau}, factor_plain(factors_upper(factors))));
}

struct identity identity_solution(struct factor b, char op, struct term a, struct matrix x)
{
    struct term product = op == 'N' ? a : term_adjoint(a);

    for (int i = 0; op == 'T' && i < TERM_FACTORS; i++)
        product.factors[i].m.conj = false;
    product.factors[TERM_FACTORS - 1] = factor_plain(x);
    return equal(b, 2 * x.rows, product);
}

struct identity identity_orthonormal(struct matrix q)
{
    return (struct identity){
        q.cols, q.cols, q.rows, TERM_ONE, {TERM(factor_plain(matrix_adjoint(q)), factor_plain(q))}};
}

struct identity identity_invariant(struct factor a, struct matrix v, struct factor w)
{
    return (struct identity){
        v.rows, v.cols, v.rows, TERM(a, factor_plain(v)), {TERM(factor_plain(v), w)}};
}

struct identity identity_spectral(struct factor a, struct matrix u, struct matrix values,
                                  struct matrix v)
{
    return equal(
        a, max_int(u.rows, v.rows),
        TERM(factor_plain(u), factor_of(FORM_DIAGONAL, values), factor_plain(matrix_adjoint(v))));
}

struct identity identity_sylvester(struct factor c, struct factor a, struct matrix x,
                                   struct factor b)
{
    struct identity is = equal(c, x.rows + x.cols, TERM(a, factor_plain(x)));

    is.right[1] = TERM(factor_plain(x), b);
    return is;
}
