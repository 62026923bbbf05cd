/* Apart from product.c, which also serves programs that link no BLAS. */
#include "gemm_names.h"
#include "product.h"

void dgemm_(FORTRAN_PARAMETERS);

void product_run(struct product *p)
{
    dgemm_("N", "N", &p->m, &p->n, &p->k, &p->alpha, p->a, &p->m, p->b, &p->k, &p->beta, p->c,
           &p->m);
}

void product_test(int m, int n, int k)
{
    struct product product = product_make(m, n, k);

    product_run(&product);
    REQUIRE(product_right(&product));
    product_free(&product);
}
