#include "routines/verify/factor.h"

#include <string.h>

#include "routines/lapack/dense.h"

struct matrix factor_view(struct factor f)
{
    if (f.form == FORM_REFLECTORS)
        return dense_strict(matrix_shaped(f.m, SHAPE_LOWER));
    return f.form == FORM_UNIT ? dense_strict(f.m) : f.m;
}

static struct scalar conj_if(bool conj, struct scalar value)
{
    return conj ? scalar_conj(value) : value;
}

static struct scalar element(struct matrix m, int64_t row, int64_t col)
{
    return conj_if(m.conj, matrix_load(m, row, col));
}

/* y += m x, in the order of m's storage. */
static void add_view(struct matrix m, const struct entry *x, struct entry *y)
{
    const struct matrix stored = matrix_storage(m);

    for (int64_t j = 0; j < stored.cols; j++) {
        struct range rows = matrix_rows_used(stored, (struct range){j, j + 1});
        struct entry held = m.trans ? y[j] : x[j];

        if (m.trans) {
            for (int64_t i = rows.begin; i < rows.end; i++)
                entry_add(&held, conj_if(m.conj, matrix_load(stored, i, j)), x[i]);
            y[j] = held;
        } else if (held.size != 0) {
            for (int64_t i = rows.begin; i < rows.end; i++)
                entry_add(&y[i], conj_if(m.conj, matrix_load(stored, i, j)), held);
        }
    }
}

/* The forms that make something else of a triangle. */
static void add_completed(const struct factor *f, const struct entry *x, struct entry *y)
{
    struct matrix strict = dense_strict(f->m);

    add_view(strict, x, y);
    if (f->form != FORM_UNIT)
        add_view(f->form == FORM_HERMITIAN ? matrix_adjoint(strict) : matrix_transpose(strict), x,
                 y);
    for (int64_t i = 0; i < min_int(f->m.rows, f->m.cols); i++) {
        struct scalar diagonal = f->form == FORM_UNIT ? SCALAR(1) : element(f->m, i, i);

        entry_add(&y[i], f->form == FORM_HERMITIAN ? SCALAR(diagonal.re) : diagonal, x[i]);
    }
}

/* Row i of a lower triangle meets the sum of extra(l, j) x(j) over j <= i, which is a running one.
 */
static void add_product(const struct factor *f, const struct entry *x, struct entry *y)
{
    int64_t n = f->m.rows;

    for (int64_t l = 0; l < f->m.cols; l++) {
        struct entry running = {0};

        for (int64_t step = 0; step < n; step++) {
            int64_t i = f->part == SHAPE_LOWER ? step : n - 1 - step;

            entry_add(&running, element(f->extra, l, i), x[i]);
            entry_add(&y[i], element(f->m, i, l), running);
        }
    }
}

/* The real form of the pair a + ib, a - ib is the block [a b; -b a]. */
static void add_diagonal(const struct factor *f, const struct entry *x, struct entry *y)
{
    for (int64_t i = 0; i < f->m.rows; i++) {
        double b = f->extra.data ? element(f->extra, i, 0).re : 0;

        entry_add(&y[i], conj_if(f->adjoint, element(f->m, i, 0)), x[i]);
        if (b != 0)
            entry_add(&y[i], SCALAR(f->adjoint ? -b : b),
                      x[clamp_int(b > 0 ? i + 1 : i - 1, 0, f->m.rows - 1)]);
    }
}

static void exchange(const struct factor *f, int64_t j, struct entry *y)
{
    int64_t other = factor_pivot(f, j);
    struct entry held = y[j];

    y[j] = y[other];
    y[other] = held;
}

/* y -= tau v v' y, where v is 1 in row j and m's column j below it. */
static void reflect(const struct factor *f, int64_t j, struct entry *y)
{
    struct matrix below =
        matrix_block(f->m, (struct range){j + 1, f->m.rows}, (struct range){j, j + 1});
    struct scalar tau = conj_if(f->adjoint, element(f->extra, j, 0));
    struct scalar first = f->times_tau ? tau : SCALAR(1);
    struct entry dot = {0}, step = {0};

    if (f->times_tau && tau.re != 0) /* tau v v' = (tau v) (tau v)' / tau */
        tau = SCALAR(1 / tau.re);
    entry_add(&dot, first, y[j]);
    add_view(matrix_adjoint(below), y + j + 1, &dot);
    entry_add(&step, (struct scalar){-tau.re, -tau.im}, dot);
    entry_add(&y[j], first, step);
    add_view(below, &step, y + j + 1);
}

void factor_apply(const struct factor *f, const struct entry *x, struct entry *y, int64_t length)
{
    memset(y, 0, (size_t)length * sizeof *y);
    if (f->form == FORM_PLAIN) {
        add_view(f->m, x, y);
    } else if (f->form == FORM_PRODUCT) {
        add_product(f, x, y);
    } else if (f->form == FORM_DIAGONAL) {
        add_diagonal(f, x, y);
    } else if (f->form == FORM_PIVOTS || f->form == FORM_REFLECTORS) {
        int64_t count = min_int(f->m.rows, f->m.cols);

        memcpy(y, x, (size_t)f->m.rows * sizeof *y);
        for (int64_t step = 0; step < count; step++)
            (f->form == FORM_PIVOTS ? exchange : reflect)(f, f->adjoint ? step : count - 1 - step,
                                                          y);
    } else {
        add_completed(f, x, y);
    }
}

struct extent {
    double peak, squares;
};

static struct extent extent_of(struct matrix m)
{
    struct extent extent = {0};

    m = matrix_storage(m);
    for (int64_t j = 0; j < m.cols; j++) {
        struct range rows = matrix_rows_used(m, (struct range){j, j + 1});

        for (int64_t i = rows.begin; i < rows.end; i++) {
            struct scalar value = matrix_load(m, i, j);

            extent.peak = max_real(extent.peak, max_real(fabs(value.re), fabs(value.im)));
            extent.squares += scalar_square(value);
        }
    }
    return extent;
}

double factor_peak(struct matrix m)
{
    struct extent extent = extent_of(m);

    return isnan(extent.squares) ? INFINITY : extent.peak;
}

double factor_squares(struct matrix m)
{
    return extent_of(m).squares;
}
