/* A mock BLAS that prints PROVIDER for each product it serves. It takes untransposed column-major
 * operands only. With ILAVER or ISAMAX it has the routine that gives its integer width away. */
#include <stdio.h>

#include "gemm_names.h"

static int64_t integer(const void *pointer, int bytes)
{
    return bytes == 4 ? *(const int32_t *)pointer : *(const int64_t *)pointer;
}

static void serve(int bytes, FORTRAN_PARAMETERS)
{
    printf("%s\n", *transa == 'N' && *transb == 'N' ? PROVIDER : "wrong flags");
    for (int64_t j = 0; j < integer(n, bytes); j++) {
        for (int64_t i = 0; i < integer(m, bytes); i++) {
            double sum = 0, *out = &c[i + j * integer(ldc, bytes)];

            for (int64_t p = 0; p < integer(k, bytes); p++)
                sum += a[i + p * integer(lda, bytes)] * b[p + j * integer(ldb, bytes)];
            *out = *alpha * sum + *beta * *out;
        }
    }
}

static void serve_cblas(int bytes, CBLAS_PARAMETERS)
{
    int plain = (int)layout == CBLAS_COLUMN_MAJOR && (int)transa == CBLAS_NO_TRANSPOSE &&
                (int)transb == CBLAS_NO_TRANSPOSE;

    serve(bytes, plain ? "N" : "?", "N", &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc);
}

#define X(name, bytes)                                                                             \
    void name(FORTRAN_PARAMETERS)                                                                  \
    {                                                                                              \
        serve(bytes, FORTRAN_ARGUMENTS);                                                           \
    }
SUFFIXED_NAMES(X)
#undef X

void dgemm(FORTRAN_PARAMETERS) __attribute__((alias("dgemm_")));
void DGEMM(FORTRAN_PARAMETERS) __attribute__((alias("dgemm_")));

#define X(name, bytes)                                                                             \
    void name(CBLAS_PARAMETERS)                                                                    \
    {                                                                                              \
        serve_cblas(bytes, CBLAS_ARGUMENTS);                                                       \
    }
CBLAS_NAMES(X)
#undef X

#if OWN_BYTES == 4
typedef int32_t own_int;
#else
typedef int64_t own_int;
#endif

#ifdef ILAVER
void ilaver_(own_int *major, own_int *minor, own_int *patch)
{
    *major = 3;
    *minor = 11;
    *patch = 0;
}
#endif

#ifdef ISAMAX
own_int isamax_(const own_int *n, const float *x, const own_int *step)
{
    own_int best = 0;

    for (own_int i = 1; i < *n; i++)
        if (__builtin_fabsf(x[i * *step]) > __builtin_fabsf(x[best * *step]))
            best = i;
    return *n > 0 ? best + 1 : 0;
}
#endif
