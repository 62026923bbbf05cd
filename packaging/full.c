/* libliftblas_full.so, a complete BLAS and LAPACK. It defines no routine: it needs liftblas first
 * and the CPU library second, and a lookup on its handle searches them in that order. */
#include <dlfcn.h>

#include "abi/front.h"

__attribute__((constructor)) static void on_load(void)
{
    liftblas_front(dlopen(LIFTBLAS_CPU_SONAME, RTLD_LAZY));
}
