/* gemmt and gemmtr from their definition. Older OpenBLAS has neither, and newer
 * ones fail on some calls. */
#include <complex.h>
#include <ctype.h>

#include "base/type.h"

struct factor {
    const char *data;
    int ld;
    char op;
};

static double complex load(enum type type, const void *from)
{
    struct scalar value = scalar_load(type, from);

    return value.re + value.im * I;
}

static double complex element(enum type type, struct factor factor, int64_t i, int64_t j)
{
    int64_t index = factor.op == 'N' ? i + j * factor.ld : j + i * factor.ld;
    double complex value = load(type, factor.data + index * type_bytes(type));

    return factor.op == 'C' ? conj(value) : value;
}

static void gemmt(enum type type, bool upper, int n, int k, double complex alpha, struct factor a,
                  struct factor b, double complex beta, char *c, int ldc)
{
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = upper ? 0 : j; i < (upper ? j + 1 : n); i++) {
            char *to = c + (i + j * ldc) * type_bytes(type);
            double complex sum = 0;

            for (int l = 0; alpha != 0 && l < k; l++)
                sum += element(type, a, i, l) * element(type, b, l, j);
            sum = alpha * sum + (beta != 0 ? beta * load(type, to) : 0);
            scalar_store(type, (struct scalar){creal(sum), cimag(sum)}, to);
        }
    }
}

enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANS = 111, CBLAS_UPPER = 121 };

/* CBLAS takes a real scalar by value, so `address` is & or nothing. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE(name, type, S, address)                                                             \
    void name##_(const char *uplo, const char *transa, const char *transb, const int *n,           \
                 const int *k, const void *alpha, const void *a, const int *lda, const void *b,    \
                 const int *ldb, const void *beta, void *c, const int *ldc)                        \
    {                                                                                              \
        gemmt(type, toupper(*uplo) == 'U', *n, *k, load(type, alpha),                              \
              (struct factor){a, *lda, toupper(*transa)},                                          \
              (struct factor){b, *ldb, toupper(*transb)}, load(type, beta), c, *ldc);              \
    }                                                                                              \
    void cblas_##name(int layout, int uplo, int transa, int transb, int n, int k, S alpha,         \
                      const void *a, int lda, const void *b, int ldb, S beta, void *c, int ldc)    \
    {                                                                                              \
        struct factor factors[] = {{a, lda, "NTC"[transa - CBLAS_NO_TRANS]},                       \
                                   {b, ldb, "NTC"[transb - CBLAS_NO_TRANS]}};                      \
        bool swap = layout == CBLAS_ROW_MAJOR;                                                     \
                                                                                                   \
        gemmt(type, (uplo == CBLAS_UPPER) != swap, n, k, load(type, address alpha), factors[swap], \
              factors[!swap], load(type, address beta), c, ldc);                                   \
    }

#define DEFINE_TYPES(name)                                                                         \
    DEFINE(s##name, TYPE_S, float, &)                                                              \
    DEFINE(d##name, TYPE_D, double, &)                                                             \
    DEFINE(c##name, TYPE_C, const void *, )                                                        \
    DEFINE(z##name, TYPE_Z, const void *, )
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_TYPES(gemmt)
DEFINE_TYPES(gemmtr)
