#include "routines/verify/probe.h"

#include <float.h>
#include <string.h>

#include "routines/lapack/check.h"

enum vector { INPUT, RESIDUAL, THIS, NEXT };

static struct entry *vector(const struct probe *probe, enum vector which)
{
    return probe->vectors + which * probe->length;
}

static struct entry *cleared(const struct probe *probe, enum vector which)
{
    return memset(vector(probe, which), 0, (size_t)probe->length * sizeof(struct entry));
}

/* The constant is for short sums, and the second term for the rounding in these files. */
double probe_tolerance(const struct probe *probe, int64_t depth)
{
    return (double)(depth + 128) * (check_epsilon(probe->type) + 16 * DBL_EPSILON);
}

/* The size of which an underflow, even one that is flushed to zero, is a rounding error. */
static double underflow_size(const struct probe *probe)
{
    return (type_real(probe->type) == TYPE_S ? FLT_MIN : DBL_MIN) / check_epsilon(probe->type);
}

static double overflow_size(const struct probe *probe)
{
    return (type_real(probe->type) == TYPE_S && !probe->all_finite ? FLT_MAX : DBL_MAX) / 4;
}

/* No magnitude is below 1, so that no column of the residual can hide. */
static struct entry *random_input(const struct probe *probe, int64_t count)
{
    struct entry *x = cleared(probe, INPUT);
    uint64_t state = 1;

    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = random_next(&state);
        double size = 1 + (double)(bits << 1 >> 11) * 0x1p-53;

        x[i] = (struct entry){SCALAR(bits >> 63 ? size : -size), size};
    }
    return x;
}

/* Widens the sizes of y = f x by what under- or overflow may do, wherever the scalar is applied. */
static void allow_for_range(const struct probe *probe, double times, const struct entry *x,
                            struct entry *y)
{
    double total = 1, limit = overflow_size(probe) / max_real(times, 1);

    for (int64_t i = 0; i < probe->length; i++)
        total += x[i].size;

    double lost = underflow_size(probe) / min_real(times, 1) * total;
    for (int64_t i = 0; i < probe->length; i++)
        y[i].size = y[i].size <= limit ? y[i].size + lost : INFINITY;
}

/* residual += term input, or the same with the term's adjoint. */
static void add_term(const struct probe *probe, const struct term *term, bool adjoint)
{
    const struct entry *x = vector(probe, INPUT);
    struct entry *residual = vector(probe, RESIDUAL);

    if (scalar_is_zero(term->times))
        return;
    for (int step = 0; step < TERM_FACTORS; step++) {
        struct factor f = term->factors[adjoint ? step : TERM_FACTORS - 1 - step];
        struct entry *y = vector(probe, x == vector(probe, THIS) ? NEXT : THIS);

        if (f.form == FORM_NONE)
            continue;
        if (adjoint)
            f = factor_adjoint(f);
        factor_apply(&f, x, y, probe->length);
        allow_for_range(probe, scalar_size(term->times), x, y);
        x = y;
    }
    for (int64_t i = 0; i < probe->length; i++)
        entry_add(&residual[i], adjoint ? scalar_conj(term->times) : term->times, x[i]);
}

/* (right - left) input. The sizes are the right-hand side's alone: a wrong result on the left must
 * not widen its own bound. */
static const struct entry *residual_of(const struct probe *probe, const struct identity *identity,
                                       bool adjoint)
{
    struct entry *residual = cleared(probe, RESIDUAL);

    add_term(probe, &identity->left, adjoint);
    for (int64_t i = 0; i < probe->length; i++)
        residual[i] = (struct entry){{-residual[i].value.re, -residual[i].value.im}, 0};
    for (int i = 0; i < IDENTITY_TERMS; i++)
        add_term(probe, &identity->right[i], adjoint);
    return residual;
}

/* An error as a share of its size. Zero if anything is allowed, and infinite for a NaN. */
static double share(const struct probe *probe, struct scalar error, double size)
{
    double ratio = scalar_size(error) / (size + underflow_size(probe));

    if (!(size <= DBL_MAX))
        return 0;
    return isnan(ratio) ? INFINITY : ratio;
}

static bool term_is_finite(const struct term *term)
{
    for (const struct factor *f = term->factors; f < term->factors + TERM_FACTORS; f++) {
        if (isinf(factor_peak(factor_view(*f))) || isinf(factor_peak(f->extra)))
            return false;
    }
    return true;
}

/* The residual's worst row, judged by its own sizes or by none. NULL if an operand that must be
 * finite is not. */
static const struct entry *worst_row(const struct probe *probe, const struct identity *identity,
                                     bool by_size)
{
    double worst = 0, total = 0;
    int64_t row = 0;

    random_input(probe, identity->cols);

    const struct entry *residual = residual_of(probe, identity, false);
    for (int64_t i = 0; i < identity->rows; i++) {
        double error = share(probe, residual[i].value, by_size ? residual[i].size : 1);

        row = error > worst ? i : row;
        worst = max_real(worst, error);
        total += scalar_size(residual[i].value);
    }
    for (int i = -1; probe->all_finite && !isfinite(total) && i < IDENTITY_TERMS; i++) {
        if (!term_is_finite(i < 0 ? &identity->left : &identity->right[i]))
            return NULL;
    }
    cleared(probe, INPUT)[row] = (struct entry){SCALAR(1), 1};
    return residual_of(probe, identity, true);
}

bool probe_elementwise(const struct probe *probe, struct identity is)
{
    const struct entry *row = worst_row(probe, &is, true);

    for (int64_t j = 0; row && j < is.cols; j++) {
        if (share(probe, row[j].value, row[j].size) > probe_tolerance(probe, is.depth))
            return false;
    }
    return row != NULL;
}

static double length_of(const struct entry *x, int64_t count)
{
    double peak = DBL_MIN, squares = 0;

    for (int64_t i = 0; i < count; i++)
        peak = max_real(peak, scalar_size(x[i].value));
    for (int64_t i = 0; i < count; i++)
        squares += scalar_square((struct scalar){x[i].value.re / peak, x[i].value.im / peak});
    return peak * sqrt(squares);
}

bool probe_is_small(const struct probe *probe, double error, double scale, int64_t depth)
{
    /* The margin is for scales that come from probe_norm. */
    return share(probe, SCALAR(error), scale) <= 3 * probe_tolerance(probe, depth);
}

bool probe_normwise(const struct probe *probe, double scale, struct identity is)
{
    const struct entry *row = worst_row(probe, &is, false);

    return row && probe_is_small(probe, length_of(row, is.cols), scale, is.depth);
}

double probe_residual(const struct probe *probe, struct identity is)
{
    double input = length_of(random_input(probe, is.cols), is.cols);

    return length_of(residual_of(probe, &is, false), is.rows) / input;
}

/* The power method. After four products it is short by a factor of about n^(1/8) at worst. */
double probe_norm(const struct probe *probe, struct factor f)
{
    struct entry *x = random_input(probe, f.m.cols), *y = vector(probe, THIS);
    double norm = length_of(x, probe->length);

    for (int step = 0; step < 4 && norm > underflow_size(probe); step++) {
        for (int64_t i = 0; i < probe->length; i++)
            x[i] = (struct entry){{x[i].value.re / norm, x[i].value.im / norm}, 1};
        factor_apply(&f, x, y, probe->length);
        memcpy(x, y, (size_t)probe->length * sizeof *x);
        norm = length_of(x, probe->length);
        f = factor_adjoint(f);
    }
    return norm + underflow_size(probe);
}
