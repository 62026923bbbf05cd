#include "routines/lapack/signs.h"

#include <math.h>

#include "routines/lapack/dense.h"

/* Vectors are taken this many at a time, which suits both columns and rows of a matrix. */
enum { GROUP = 8 };

/* The factor that makes `sum` real and positive. */
static struct scalar factor_for(struct scalar sum)
{
    double modulus = sqrt(scalar_square(sum));

    return isnormal(modulus) ? (struct scalar){sum.re / modulus, -sum.im / modulus} : SCALAR(1);
}

/* Sets `factors`, unless they are `given`, and multiplies the columns of a group by them. */
__attribute__((always_inline)) static inline void fix_typed(enum type type, struct matrix v,
                                                            struct scalar *factors, bool given)
{
    uint64_t state = 1;
    struct scalar sums[GROUP] = {0};

    v.type = type;
    for (int64_t row = 0; row < v.rows && !given; row++) {
        double weight = signs_next_weight(&state);

        for (int64_t col = 0; col < v.cols; col++) {
            sums[col].re += weight * matrix_load(v, row, col).re;
            if (type_is_complex(type))
                sums[col].im += weight * matrix_load(v, row, col).im;
        }
    }
    for (int64_t col = 0; col < v.cols; col++) {
        if (!given)
            factors[col] = factor_for(v.conj ? scalar_conj(sums[col]) : sums[col]);

        struct scalar factor = v.conj ? scalar_conj(factors[col]) : factors[col];
        for (int64_t row = 0; row < v.rows && (factor.re != 1 || factor.im != 0); row++) {
            struct scalar value = matrix_load(v, row, col);

            matrix_store(v, row, col,
                         type_is_complex(type) ? scalar_times(value, factor) : SCALAR(-value.re));
        }
    }
}

/* A copy of the loops for each type keeps them well below the time of a small decomposition. */
static void fix_group(struct matrix v, struct scalar *factors, bool given)
{
    if (v.type == TYPE_S)
        fix_typed(TYPE_S, v, factors, given);
    else if (v.type == TYPE_D)
        fix_typed(TYPE_D, v, factors, given);
    else if (v.type == TYPE_C)
        fix_typed(TYPE_C, v, factors, given);
    else
        fix_typed(TYPE_Z, v, factors, given);
}

void signs_fix_on_host(struct matrix v, struct matrix partner, int64_t shared)
{
    struct scalar factors[GROUP] = {0};

    for (int64_t col = 0; col < v.cols; col += GROUP) {
        fix_group(matrix_cols(v, range_from(dense_first(v.cols), col, GROUP)), factors, false);
        if (col < min_int(shared, partner.cols))
            fix_group(matrix_cols(partner, range_from(dense_first(shared), col, GROUP)), factors,
                      true);
    }
    for (int64_t col = shared; col < partner.cols; col += GROUP)
        fix_group(matrix_cols(partner, range_from(dense_first(partner.cols), col, GROUP)), factors,
                  false);
}

/* Gives the columns their signs, and returns the factors that did it, on the host. */
static struct matrix fix_columns(struct job *job, struct matrix v)
{
    struct matrix weights = dense_host(job, v.type, v.rows, 1);
    uint64_t state = 1;

    for (int64_t row = 0; job_ok(job) && row < v.rows; row++)
        matrix_store(weights, row, 0, SCALAR(signs_next_weight(&state)));

    struct matrix factors =
        dense_fetch(job, dense_product(job, matrix_transpose(v), dense_upload(job, weights)));
    for (int64_t col = 0; job_ok(job) && col < v.cols; col++)
        matrix_store(factors, col, 0, factor_for(matrix_load(factors, col, 0)));
    dense_scale_rows(job, factors, matrix_transpose(v));
    return factors;
}

void signs_fix(struct job *job, struct matrix v, struct matrix partner, int64_t shared)
{
    if (matrix_is_empty(v))
        return;

    struct matrix factors = fix_columns(job, v);
    if (!matrix_is_empty(partner))
        dense_scale_rows(job, factors, matrix_transpose(matrix_cols(partner, dense_first(shared))));
    if (partner.cols > shared)
        fix_columns(job, matrix_cols(partner, (struct range){shared, partner.cols}));
}
