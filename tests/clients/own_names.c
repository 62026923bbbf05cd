#include "own_names.h"

#include <stdarg.h>

float sgemm(int m, int n, int k, float alpha, const float *a, const float *b, float beta)
{
    return alpha * a[m] * b[n] + beta * (float)k;
}

double dgemm_(double a, double b, double c, double d, double e, double f, double g, double h,
              double on_stack)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * on_stack;
}

double cblas_dgemm(int count, ...)
{
    va_list rest;
    double sum = 0;

    va_start(rest, count);
    while (count--)
        sum = 2 * sum + va_arg(rest, double);
    va_end(rest);
    return sum;
}

struct words dgesv_(long a, long b, long c, long d, long e, long f, long on_stack)
{
    return (struct words){a + 2 * b + 3 * c, 4 * d + 5 * e + 6 * f + 7 * on_stack};
}

struct reals zgemm_64_(double complex z)
{
    return (struct reals){cimag(z), creal(z)};
}

struct large scipy_dpotrf_(struct large in, int add)
{
    in.at[8] += in.at[0] + add;
    return in;
}

long double complex cblas_strsm(long double re, long double im)
{
    return 2 * re + 3 * im * I;
}

__attribute__((target("avx"))) four dsyrk(four a, four b)
{
    return a * b;
}

__attribute__((target("avx512f"))) eight ssyrk(eight a, eight b)
{
    return a * b;
}
