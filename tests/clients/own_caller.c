/* Calls own_names.c as it is loaded and unloaded. A constructor may run before liftblas's own. */
#include <errno.h>
#include <stdio.h>

#include "own_names.h"

__attribute__((target("avx"))) static void print_four(void)
{
    four product = dsyrk((four){1, 2, 3, 4}, (four){5, 6, 7, 8});

    printf("%g %g\n", product[0], product[3]);
}

__attribute__((target("avx512f"))) static void print_eight(void)
{
    eight product = ssyrk((eight){1, 2, 3, 4, 5, 6, 7, 8}, (eight){2, 3, 4, 5, 6, 7, 8, 9});

    printf("%g %g %g\n", product[0], product[3], product[7]);
}

__attribute__((constructor, destructor)) static void print_all(void)
{
    static const float values[] = {1, 2, 3};

    errno = EDOM;

    float single = sgemm(1, 2, 3, 0.5f, values, values, 0.25f);
    struct words words = dgesv_(1, 2, 3, 4, 5, 6, 7);
    struct reals reals = zgemm_64_(1 + 2 * I);
    long double complex wide = cblas_strsm(5, 7);
    printf("%d\n", errno == EDOM);
    printf("%g %ld %ld %g %g %Lg %Lg\n", single, words.first, words.second, reals.first,
           reals.second, creall(wide), cimagl(wide));
    printf("%g %g %ld\n", dgemm_(1, 2, 3, 4, 5, 6, 7, 8, 9), cblas_dgemm(3, 1.0, 2.0, 3.0),
           scipy_dpotrf_((struct large){{1, [8] = 20}}, 300).at[8]);
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx"))
        print_four();
    if (__builtin_cpu_supports("avx512f"))
        print_eight();
}
