/* Computes the lower triangle of a product with the best routine that it finds, as portable
 * programs do: through a weak reference, or under the name in its argument, by dlsym. Its integers
 * suit either width. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "gemm_names.h"
#include "product.h"

void dgemm_(FORTRAN_PARAMETERS);
__attribute__((weak)) void dgemmt_(const char *uplo, const char *transa, const char *transb,
                                   const void *n, const void *k, const double *alpha,
                                   const double *a, const void *lda, const double *b,
                                   const void *ldb, const double *beta, double *c, const void *ldc);

int main(int argc, char **argv)
{
    __typeof__(&dgemmt_) gemmt = argc > 1 ? dlsym(RTLD_DEFAULT, argv[1]) : (void *)dgemmt_;
    struct product whole = product_make(70, 70, 9), p = product_make(70, 70, 9);
    int64_t n = p.n, k = p.k;

    memcpy(p.a, whole.a, sizeof(double) * n * k);
    memcpy(p.b, whole.b, sizeof(double) * n * k);
    memcpy(p.c, whole.c, sizeof(double) * n * n);
    dgemm_("N", "N", &n, &n, &k, &p.alpha, p.a, &n, p.b, &k, &p.beta, whole.c, &n);
    if (gemmt)
        gemmt("L", "N", "N", &n, &k, &p.alpha, p.a, &n, p.b, &k, &p.beta, p.c, &n);
    else
        dgemm_("N", "N", &n, &n, &k, &p.alpha, p.a, &n, p.b, &k, &p.beta, p.c, &n);
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = j; i < n; i++)
            REQUIRE(p.c[i + j * n] == whole.c[i + j * n]);
    }
    puts("right");
    return 0;
}
