/* A module that imports each name of dgemm, and offers it as via_<name>. The build decides which
 * BLAS it links, and whether these are tail calls. */
#include "gemm_names.h"

#define X(name, bytes)                                                                             \
    void name(FORTRAN_PARAMETERS);                                                                 \
    void via_##name(FORTRAN_PARAMETERS)                                                            \
    {                                                                                              \
        name(FORTRAN_ARGUMENTS);                                                                   \
    }
FORTRAN_NAMES(X)
#undef X

#define X(name, bytes)                                                                             \
    void name(CBLAS_PARAMETERS);                                                                   \
    void via_##name(CBLAS_PARAMETERS)                                                              \
    {                                                                                              \
        name(CBLAS_ARGUMENTS);                                                                     \
    }
CBLAS_NAMES(X)
#undef X
