#include "routines/lapack/spectrum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "routines/lapack/check.h"
#include "routines/lapack/signs.h"

/* Values descend in re + SLOPE im. Real parts and moduli are often equal but for rounding, as for a
 * skew-symmetric or an orthogonal matrix, and no usual symmetry makes these sums equal. */
static const double SLOPE = 0.1061032953945969; /* 1 / (3 pi) */

/* Each of the two may have a divisor of its own. */
static bool is_pair(const struct spectrum *spectrum, int64_t j)
{
    struct scalar first = spectrum_value(spectrum, j), second = spectrum_value(spectrum, j + 1);

    return first.im > 0 && second.im < 0 &&
           (!matrix_is_empty(spectrum->divisors) ||
            (second.re == first.re && second.im == -first.im));
}

bool spectrum_is_well_formed(const struct spectrum *spectrum)
{
    int64_t n = spectrum->values.rows;

    for (int64_t j = 0; j < n; j += spectrum_width(spectrum, j)) {
        if (!isfinite(scalar_size(spectrum_eigenvalue(spectrum, j))) ||
            (spectrum_width(spectrum, j) == 2 && (j + 1 == n || !is_pair(spectrum, j))))
            return false;
    }
    return true;
}

static int compare_places(const void *left, const void *right, void *spectrum)
{
    int64_t i = *(const int64_t *)left, j = *(const int64_t *)right;
    struct scalar a = spectrum_eigenvalue(spectrum, i), b = spectrum_eigenvalue(spectrum, j);
    double x = a.re + SLOPE * a.im, y = b.re + SLOPE * b.im;

    return x == y ? (i > j) - (i < j) : (x < y) - (x > y);
}

static void exchange_columns(struct matrix m, int64_t i, int64_t j)
{
    struct matrix column = matrix_cols(m, (struct range){0, !matrix_is_empty(m)});
    int64_t bytes = matrix_packed_bytes(column);
    char held[512];

    for (int64_t at = 0; at < bytes; at += (int64_t)sizeof held) {
        size_t length = (size_t)min_int(bytes - at, sizeof held);

        memcpy(held, matrix_at(m, 0, i) + at, length);
        memcpy(matrix_at(m, 0, i) + at, matrix_at(m, 0, j) + at, length);
        memcpy(matrix_at(m, 0, j) + at, held, length);
    }
}

static void sort(const struct spectrum *spectrum, int64_t *firsts, int64_t *targets)
{
    const struct matrix moved[] = {
        matrix_transpose(spectrum->values), matrix_transpose(spectrum->imaginary),
        matrix_transpose(spectrum->divisors), spectrum->vectors[LEFT], spectrum->vectors[RIGHT]};
    int64_t n = spectrum->values.rows, count = 0;

    for (int64_t j = 0; j < n; j += spectrum_width(spectrum, j))
        firsts[count++] = j;
    qsort_r(firsts, (size_t)count, sizeof *firsts, compare_places, (void *)spectrum);
    for (int64_t i = 0, next = 0; i < count; i++) {
        for (int64_t part = 0; part < spectrum_width(spectrum, firsts[i]); part++)
            targets[firsts[i] + part] = next++;
    }
    for (int64_t j = 0; j < n; j++) {
        for (int64_t target = targets[j]; target != j; target = targets[j]) {
            for (int i = 0; i < COUNT_OF(moved); i++)
                exchange_columns(moved[i], j, target);
            targets[j] = targets[target];
            targets[target] = target;
        }
    }
}

/* LAPACK promises that a complex vector's largest component is real. Of components that are equal
 * but for rounding, as all of a circulant's are, the first counts. */
static int64_t find_peak(struct matrix v, int64_t j, int64_t width, double peak_square)
{
    double n = (double)v.rows;
    double noise = min_real(0x1p-26 + n * n * check_epsilon(v.type) / 16, 0x1p-11);
    int64_t row = 0;

    while (scalar_square(spectrum_load(v, row, j, width)) < peak_square * (1 - 2 * noise))
        row++;
    return row;
}

static void normalize_vector(struct matrix v, int64_t j, int64_t width)
{
    bool is_complex = type_is_complex(v.type) || width == 2;
    double squares = 0, peak_square = 0;
    struct scalar sum = {0};
    uint64_t state = 1;

    for (int64_t row = 0; row < v.rows; row++) {
        struct scalar value = spectrum_load(v, row, j, width);
        double weight = signs_next_weight(&state);

        squares += scalar_square(value);
        peak_square = max_real(peak_square, scalar_square(value));
        sum = (struct scalar){sum.re + weight * value.re, sum.im + weight * value.im};
    }
    if (!isnormal(squares))
        return;

    int64_t peak = is_complex ? find_peak(v, j, width, peak_square) : -1;
    struct scalar phase = is_complex ? spectrum_load(v, peak, j, width) : SCALAR(1);

    /* The sign is not left to the peak, which may be either of two opposite components. */
    sum = scalar_times(sum, scalar_conj(phase));

    double length = copysign(sqrt(scalar_square(phase)) * sqrt(squares), sum.re + SLOPE * sum.im);
    struct scalar factor = {phase.re / length, -phase.im / length};
    for (int64_t row = 0; row < v.rows; row++) {
        struct scalar value = scalar_times(spectrum_load(v, row, j, width), factor);

        spectrum_store(v, row, j, width, row == peak ? SCALAR(value.re) : value);
    }
}

static void scale_to_peak(struct matrix v, int64_t j, int64_t width)
{
    double peak = 0;

    for (int64_t row = 0; row < v.rows; row++)
        peak = max_real(peak, scalar_size(spectrum_load(v, row, j, width)));
    for (int64_t row = 0; isnormal(peak) && row < v.rows; row++)
        spectrum_store(v, row, j, width,
                       scalar_over(spectrum_load(v, row, j, width), SCALAR(peak)));
}

void spectrum_normalize(const struct spectrum *spectrum, int64_t *places)
{
    sort(spectrum, places, places + spectrum->values.rows);
    for (enum side side = LEFT; side <= RIGHT; side++) {
        for (int64_t j = 0; j < spectrum->vectors[side].cols; j += spectrum_width(spectrum, j)) {
            normalize_vector(spectrum->vectors[side], j, spectrum_width(spectrum, j));
            if (!matrix_is_empty(spectrum->divisors))
                scale_to_peak(spectrum->vectors[side], j, spectrum_width(spectrum, j));
        }
    }
}
