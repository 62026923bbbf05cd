/* Results are checked by applying both sides of an identity to a random vector, in double complex
 * and at O(n^2). Every function returns a new vector, which lives until vector_release_all. */
#pragma once

#include <complex.h>

#include "base/matrix.h"

struct vector {
    double complex *at;
    int64_t size;
};

struct vector vector_zero(int64_t size);
struct vector vector_random(int64_t size);
void vector_release_all(void);

/* alpha x + beta y */
struct vector vector_combine(double alpha, struct vector x, double beta, struct vector y);

/* max |x - y| / max |y|, or infinity if either holds a NaN. */
double vector_distance(struct vector x, struct vector y);

/* m x, over the elements of m's shape. */
struct vector times(struct matrix m, struct vector x);
/* The same, with ones for the diagonal of the triangle if `diag` is U. */
struct vector times_triangle(struct matrix m, char diag, struct vector x);
/* The same, where the triangle stands for a symmetric or Hermitian matrix. */
struct vector times_mirrored(struct matrix m, bool hermitian, struct vector x);

/* m, its transpose or its adjoint, for N, T or C. */
struct matrix with_op(struct matrix m, char trans);
double complex element(struct matrix m, int64_t row, int64_t col);
/* Of the elements of m's shape. */
double norm_squared(struct matrix m);
