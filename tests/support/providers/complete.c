/* The names by which liftblas knows a real BLAS, for the mock libraries. No test calls them. */
#include <stdlib.h>

#define DEFINE(name)                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        abort();                                                                                   \
    }

#define FORTRAN(name)                                                                              \
    DEFINE(name##_)                                                                                \
    DEFINE(name##_64_) DEFINE(name##_64) DEFINE(scipy_##name##_) DEFINE(scipy_##name##_64_)
#define CBLAS(name)                                                                                \
    DEFINE(name) DEFINE(name##64_) DEFINE(name##_64) DEFINE(scipy_##name) DEFINE(scipy_##name##64_)
#define SPELLINGS(name) FORTRAN(name) CBLAS(cblas_##name)
#define TYPES(name) SPELLINGS(s##name) SPELLINGS(d##name) SPELLINGS(c##name) SPELLINGS(z##name)

TYPES(gemv)
TYPES(trmv)
TYPES(gbmv)
TYPES(tpsv)
TYPES(swap)
DEFINE(DGEMV_64)
DEFINE(DTRMV_64)
DEFINE(DSWAP_64)
