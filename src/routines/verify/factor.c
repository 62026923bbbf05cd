#include "routines/verify/factor.h"

#include <string.h>

#include "routines/lapack/dense.h"

struct matrix factor_view(struct factor f)
{
    if (f.form == FORM_REFLECTORS)
        return dense_strict(matrix_shaped(f.m, SHAPE_LOWER));
    return f.form == FORM_UNIT ? dense_strict(f.m) : f.m;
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
                entry_add(&held, scalar_conj_if(m.conj, matrix_load(stored, i, j)), x[i]);
            y[j] = held;
        } else if (held.size != 0) {
            for (int64_t i = rows.begin; i < rows.end; i++)
                entry_add(&y[i], scalar_conj_if(m.conj, matrix_load(stored, i, j)), held);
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
        struct scalar diagonal = f->form == FORM_UNIT ? SCALAR(1) : matrix_element(f->m, i, i);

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

            entry_add(&running, matrix_element(f->extra, l, i), x[i]);
            entry_add(&y[i], matrix_element(f->m, i, l), running);
        }
    }
}

/* The real form of the pair a + ib, a - ib is the block [a b; -b a]. */
static void add_diagonal(const struct factor *f, const struct entry *x, struct entry *y)
{
    for (int64_t i = 0; i < f->m.rows; i++) {
        double b = f->extra.data ? matrix_element(f->extra, i, 0).re : 0;

        entry_add(&y[i], scalar_conj_if(f->adjoint, matrix_element(f->m, i, 0)), x[i]);
        if (b != 0)
            entry_add(&y[i], SCALAR(f->adjoint ? -b : b),
                      x[clamp_int(b > 0 ? i + 1 : i - 1, 0, f->m.rows - 1)]);
    }
}

static void swap(struct entry *y, int64_t i, int64_t j)
{
    struct entry held = y[i];

    y[i] = y[j];
    y[j] = held;
}

static void exchange(const struct factor *f, int64_t j, struct entry *y)
{
    swap(y, j, factor_pivot(f, j));
}

/* y -= tau v v' y, where v is 1 in row j and m's column j below it. */
static void reflect(const struct factor *f, int64_t j, struct entry *y)
{
    struct matrix below =
        matrix_block(f->m, (struct range){j + 1, f->m.rows}, (struct range){j, j + 1});
    struct scalar tau = scalar_conj_if(f->adjoint, matrix_element(f->extra, j, 0));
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

static void reorder(const struct factor *f, const struct entry *x, struct entry *y)
{
    for (int64_t j = 0; j < f->m.cols; j++)
        y[f->adjoint ? j : factor_pivot(f, j)] = x[f->adjoint ? factor_pivot(f, j) : j];
}

/* The block of sytrf's D that has this index, the rows of the factor's columns beside it, and the
 * two rows that were exchanged for it. */
struct block {
    struct range own, rest;
    int64_t row, other;
};

static struct block block_at(const struct factor *f, int64_t index, bool upwards)
{
    int64_t pivot = factor_pivot(f, index) + 1, size = pivot < 0 ? 2 : 1;
    int64_t begin = upwards ? index : index + 1 - size;
    struct block b = {{begin, begin + size}, .other = (pivot < 0 ? -pivot : pivot) - 1};

    b.rest = f->m.shape == SHAPE_LOWER ? (struct range){b.own.end, f->m.rows} : dense_first(begin);
    b.row = f->m.shape == SHAPE_LOWER ? b.own.end - 1 : begin;
    return b;
}

/* y = P1 L1 P2 L2 ... D ... L2' P2 L1' P1 y, from the right inwards and then outwards. */
static void multiply_ldl(const struct factor *f, struct entry *y)
{
    struct matrix whole = matrix_shaped(f->m, SHAPE_FULL), triangle = f->m;

    whole.conj = triangle.conj = f->adjoint && !f->hermitian;
    for (int outwards = 0; outwards < 2; outwards++) {
        bool upwards = (f->m.shape == SHAPE_LOWER) != outwards;

        for (int64_t done = 0; done < whole.rows;) {
            struct block b = block_at(f, upwards ? done : whole.rows - 1 - done, upwards);
            struct matrix l = matrix_block(whole, b.rest, b.own);
            struct entry *own = y + b.own.begin, blocked[2] = {0};

            if (outwards) {
                struct factor d = factor_of(f->hermitian ? FORM_HERMITIAN : FORM_SYMMETRIC,
                                            matrix_block(triangle, b.own, b.own));

                add_completed(&d, own, blocked);
                memcpy(own, blocked, (size_t)range_size(b.own) * sizeof *own);
                add_view(l, own, y + b.rest.begin);
            }
            swap(y, b.row, b.other);
            if (!outwards)
                add_view(f->hermitian ? matrix_adjoint(l) : matrix_transpose(l), y + b.rest.begin,
                         own);
            done += range_size(b.own);
        }
    }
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

        memcpy(y, x, (size_t)length * sizeof *y);
        for (int64_t step = 0; step < count; step++)
            (f->form == FORM_PIVOTS ? exchange : reflect)(f, f->adjoint ? step : count - 1 - step,
                                                          y + f->offset);
    } else if (f->form == FORM_ORDER) {
        reorder(f, x, y);
    } else if (f->form == FORM_LDL) {
        memcpy(y, x, (size_t)length * sizeof *y);
        multiply_ldl(f, y);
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
