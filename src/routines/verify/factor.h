/* Products of factors in host memory with vectors, in double precision. */
#pragma once

#include <math.h>

#include "routines/identity.h"

/* An element of a vector. `size` is what the same sums give when nothing cancels, so rounding
 * errors are a share of it. */
struct entry {
    struct scalar value;
    double size;
};

/* The elements of m that the factor reads. */
struct matrix factor_view(struct factor f);

/* sum += a x. A structural zero, one of size 0, hides even a NaN. */
static inline void entry_add(struct entry *sum, struct scalar a, struct entry x)
{
    if (x.size == 0)
        return;
    sum->value.re += a.re * x.value.re - a.im * x.value.im;
    sum->value.im += a.re * x.value.im + a.im * x.value.re;
    sum->size += scalar_size(a) * x.size;
}

/* y = f x. Both have `length` entries, which no dimension of f exceeds; y is padded with zeros. */
void factor_apply(const struct factor *f, const struct entry *x, struct entry *y, int64_t length);

/* The largest magnitude within the view's shape, or infinity if there is a NaN. */
double factor_peak(struct matrix m);

/* The sum of the squares within the view's shape, with no care for their range. */
double factor_squares(struct matrix m);
