/* dgemm under each of its names, written out apart from the table in src/abi. */
#pragma once

#include <stdint.h>

/* X(name, bytes in an integer). OWN_BYTES is the width of whichever library provides the name. */
#define SUFFIXED_NAMES(X)                                                                          \
    X(dgemm_, OWN_BYTES)                                                                           \
    X(dgemm_64_, 8) X(dgemm_64, 8) X(DGEMM_64, 8) X(scipy_dgemm_, 4) X(scipy_dgemm_64_, 8)
#define FORTRAN_NAMES(X) X(dgemm, OWN_BYTES) X(DGEMM, OWN_BYTES) SUFFIXED_NAMES(X)
#define CBLAS_NAMES(X)                                                                             \
    X(cblas_dgemm, OWN_BYTES)                                                                      \
    X(cblas_dgemm64_, 8) X(cblas_dgemm_64, 8) X(scipy_cblas_dgemm, 4) X(scipy_cblas_dgemm64_, 8)

/* As C programs declare it: without the hidden lengths of the two flags. */
#define FORTRAN_PARAMETERS                                                                         \
    const char *transa, const char *transb, const void *m, const void *n, const void *k,           \
        const double *alpha, const double *a, const void *lda, const double *b, const void *ldb,   \
        const double *beta, double *c, const void *ldc
#define FORTRAN_ARGUMENTS transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc

/* Integers are whole registers, whose upper half a 32-bit callee ignores. */
#define CBLAS_PARAMETERS                                                                           \
    int64_t layout, int64_t transa, int64_t transb, int64_t m, int64_t n, int64_t k, double alpha, \
        const double *a, int64_t lda, const double *b, int64_t ldb, double beta, double *c,        \
        int64_t ldc
#define CBLAS_ARGUMENTS layout, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc

enum { CBLAS_COLUMN_MAJOR = 102, CBLAS_NO_TRANSPOSE = 111 };
