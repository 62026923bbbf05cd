/* Links no BLAS. Loads modules as an interpreter does, and multiplies through them. The steps:
 *
 *     local LIBRARY | global LIBRARY | close LIBRARY
 *     call IMPORTER NAME BITS    a checked 24 x 20 x 16 product, with integers of that width
 *     wide IMPORTER NAME         an empty product with m = 2^32 + 24, in 64-bit integers
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gemm_names.h"
#include "product.h"

static void *open_library(const char *name, int flags)
{
    void *library = dlopen(name, RTLD_LAZY | flags);

    if (!library)
        fprintf(stderr, "%s\n", dlerror());
    REQUIRE(library);
    return library;
}

/* `m` and `n` stand in for the product's. `upper` is what lies above each integer's low half. */
static void multiply(const char *importer, const char *name, const struct product *p, int64_t m,
                     int64_t n, int64_t upper)
{
    void *library = open_library(importer, RTLD_NOLOAD), *function;
    int64_t k = p->k + upper;
    char via[64];

    snprintf(via, sizeof via, "via_%s", name);
    function = dlsym(library, via);
    REQUIRE(function);
    m += upper;
    n += upper;
    if (strstr(name, "cblas")) {
        /* Enumerations are 32-bit at either width. */
        int64_t junk = INT64_C(0x5a5a) << 32, plain = CBLAS_NO_TRANSPOSE + junk;

        ((void (*)(CBLAS_PARAMETERS))function)(CBLAS_COLUMN_MAJOR + junk, plain, plain, m, n, k,
                                               p->alpha, p->a, m, p->b, k, p->beta, p->c, m);
    } else {
        ((void (*)(FORTRAN_PARAMETERS))function)("N", "N", &m, &n, &k, &p->alpha, p->a, &m, p->b,
                                                 &k, &p->beta, p->c, &m);
    }
    dlclose(library);
}

/* Returns the number of words used. */
static int step(char **word)
{
    struct product p = product_make(24, 20, 16);
    int used = 2;

    if (!strcmp(word[0], "call")) {
        multiply(word[1], word[2], &p, p.m, p.n, strcmp(word[3], "32") ? 0 : INT64_C(0x7b7b) << 32);
        REQUIRE(product_right(&p));
        used = 4;
    } else if (!strcmp(word[0], "wide")) {
        multiply(word[1], word[2], &p, p.m + (INT64_C(1) << 32), 0, 0);
        used = 3;
    } else if (!strcmp(word[0], "close")) {
        void *library = open_library(word[1], RTLD_NOLOAD);

        dlclose(library);
        dlclose(library);
    } else {
        open_library(word[1], strcmp(word[0], "global") ? RTLD_LOCAL : RTLD_GLOBAL);
    }
    product_free(&p);
    return used;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc;)
        i += step(argv + i);
    return 0;
}
