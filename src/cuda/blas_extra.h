/* The cuBLAS calls that are needed beside Level 3, on device views, under the rules of
 * cuda.h. A vector is a view with one column. */
#pragma once

#include "cuda/cuda.h"

enum measure {
    MEASURE_SUM,  /* of |re| + |im|; not finite if any element is not */
    MEASURE_NORM, /* Frobenius */
};

/* Waits for the stream. `m` has no padding. */
enum status cuda_blas_measure(struct cuda_blas *blas, enum measure measure, struct matrix m,
                              double *value);

enum status cuda_blas_copy_vector(struct cuda_blas *blas, struct matrix from, struct matrix to,
                                  bool reversed);

/* c = a + b, or c = a if b is empty. c is a storage view that is a itself, or overlaps neither. */
enum status cuda_blas_add(struct cuda_blas *blas, struct matrix a, struct matrix b,
                          struct matrix c);

/* m = alpha m, for a storage view. */
enum status cuda_blas_scale(struct cuda_blas *blas, struct scalar alpha, struct matrix m);

/* to = diag(factors) from. Both are storage views, or both transposed; they may be the same. */
enum status cuda_blas_scale_rows(struct cuda_blas *blas, struct matrix factors, struct matrix from,
                                 struct matrix to);
