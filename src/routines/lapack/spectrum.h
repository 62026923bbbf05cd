/* A general matrix's eigenvalues and eigenvectors on the host, as geev lays them out. In a real
 * type, conjugate values are neighbours, and their two columns are the first's real and imaginary
 * part. */
#pragma once

#include "base/matrix.h"

enum side { LEFT, RIGHT };

struct spectrum {
    struct matrix values;
    struct matrix imaginary;  /* of the values, in a real type */
    struct matrix vectors[2]; /* by side; empty if there are none */
    struct matrix divisors;   /* ggev's beta, if the values are its alpha */
};

static inline struct scalar spectrum_value(const struct spectrum *spectrum, int64_t j)
{
    struct scalar value = matrix_load(spectrum->values, j, 0);

    if (!type_is_complex(spectrum->values.type))
        value.im = matrix_load(spectrum->imaginary, j, 0).re;
    return value;
}

static inline struct scalar spectrum_eigenvalue(const struct spectrum *spectrum, int64_t j)
{
    return matrix_is_empty(spectrum->divisors)
               ? spectrum_value(spectrum, j)
               : scalar_over(spectrum_value(spectrum, j), matrix_load(spectrum->divisors, j, 0));
}

/* The columns that the vector at column j takes: two, if it stands for a conjugate pair. */
static inline int64_t spectrum_width(const struct spectrum *spectrum, int64_t j)
{
    return !type_is_complex(spectrum->values.type) && spectrum_value(spectrum, j).im != 0 ? 2 : 1;
}

static inline struct scalar spectrum_load(struct matrix v, int64_t row, int64_t j, int64_t width)
{
    struct scalar value = matrix_load(v, row, j);

    if (width == 2)
        value.im = matrix_load(v, row, j + 1).re;
    return value;
}

static inline void spectrum_store(struct matrix v, int64_t row, int64_t j, int64_t width,
                                  struct scalar value)
{
    matrix_store(v, row, j, value);
    if (width == 2)
        matrix_store(v, row, j + 1, SCALAR(value.im));
}

/* Whether all values are finite, and conjugates have the positive imaginary part first. */
bool spectrum_is_well_formed(const struct spectrum *spectrum);

/* Puts a well-formed spectrum into the one order, and gives each vector length 1 and its one sign
 * or phase. With divisors, it is the largest |re| + |im| that becomes 1. `places` has room for
 * twice as many integers as there are values. */
void spectrum_normalize(const struct spectrum *spectrum, int64_t *places);
