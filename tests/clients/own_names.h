/* Names that liftblas exports, as a program might mean them. */
#pragma once

#include <complex.h>

struct words {
    long first, second;
};

struct reals {
    double first, second;
};

struct large {
    long at[9];
};

typedef double four __attribute__((vector_size(32)));
typedef double eight __attribute__((vector_size(64)));

float sgemm(int m, int n, int k, float alpha, const float *a, const float *b, float beta);
double dgemm_(double a, double b, double c, double d, double e, double f, double g, double h,
              double on_stack);
double cblas_dgemm(int count, ...);
struct words dgesv_(long a, long b, long c, long d, long e, long f, long on_stack);
struct reals zgemm_64_(double complex z);
struct large scipy_dpotrf_(struct large in, int add);
long double complex cblas_strsm(long double re, long double im);
__attribute__((target("avx"))) four dsyrk(four a, four b);
__attribute__((target("avx512f"))) eight ssyrk(eight a, eight b);
