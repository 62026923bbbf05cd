/* Linear operators on host memory, and their products with vectors in double precision. */
#pragma once

#include <math.h>

#include "routines/args.h"

/* An element of a vector. `size` is what the same sums give when nothing cancels, so rounding
 * errors are a share of it. */
struct entry {
    struct scalar value;
    double size;
};

enum form {
    FORM_NONE,
    FORM_PLAIN,      /* m, with zeros outside its shape */
    FORM_UNIT,       /* the same, with ones on the diagonal */
    FORM_SYMMETRIC,  /* m's triangle and its mirror image */
    FORM_HERMITIAN,  /* likewise; the diagonal's imaginary parts are not read */
    FORM_PRODUCT,    /* the triangle `part` of m times `extra` */
    FORM_DIAGONAL,   /* diag(m); `extra` may hold the imaginary parts of geev's conjugate pairs */
    FORM_PIVOTS,     /* the P of m = P L U, from the ipiv of `in` */
    FORM_REFLECTORS, /* the Q that geqrf leaves in m, with tau in `extra` */
};

struct factor {
    enum form form;
    struct matrix m, extra;
    enum shape part;
    const struct args *in;
    bool adjoint; /* for the last three forms, whose views do not turn */
};

static inline struct factor factor_of(enum form form, struct matrix m)
{
    return (struct factor){.form = form, .m = m};
}

static inline struct factor factor_plain(struct matrix m)
{
    return factor_of(FORM_PLAIN, m);
}

struct factor factor_adjoint(struct factor f);

/* The elements of m that the factor reads. */
struct matrix factor_view(struct factor f);

/* Between the modulus and 1.42 times it. */
static inline double entry_magnitude(struct scalar value)
{
    return fabs(value.re) + fabs(value.im);
}

/* sum += a x. A structural zero, one of size 0, hides even a NaN. */
static inline void entry_add(struct entry *sum, struct scalar a, struct entry x)
{
    if (x.size == 0)
        return;
    sum->value.re += a.re * x.value.re - a.im * x.value.im;
    sum->value.im += a.re * x.value.im + a.im * x.value.re;
    sum->size += entry_magnitude(a) * x.size;
}

/* y = f x. Both have `length` entries, which no dimension of f exceeds; y is padded with zeros. */
void factor_apply(const struct factor *f, const struct entry *x, struct entry *y, int64_t length);

/* The largest magnitude within the view's shape, or infinity if there is a NaN. */
double factor_peak(struct matrix m);

/* The sum of the squares within the view's shape, with no care for their range. */
double factor_squares(struct matrix m);
