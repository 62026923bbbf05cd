/* A BLAS with neither CBLAS nor gemmt, whatever the installed OpenBLAS has. That does the work. */
#include <dlfcn.h>

#define ALL(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m

/* Arguments that a routine lacks are harmless. */
#define DEFINE(name)                                                                               \
    long name##_(ALL(void *))                                                                      \
    {                                                                                              \
        void *routine = dlsym(dlopen("libopenblas.so.0", RTLD_LAZY), #name "_");                   \
                                                                                                   \
        return ((long (*)(ALL(void *)))routine)(ALL());                                            \
    }
#define COMPLEX(name) DEFINE(c##name) DEFINE(z##name)
#define TYPES(name) DEFINE(s##name) DEFINE(d##name) COMPLEX(name)

TYPES(gemm)
TYPES(symm)
TYPES(syrk)
TYPES(syr2k)
TYPES(trmm)
TYPES(trsm)
COMPLEX(hemm)
COMPLEX(herk)
COMPLEX(her2k)
DEFINE(isamax)
DEFINE(idamax)
DEFINE(xerbla)
