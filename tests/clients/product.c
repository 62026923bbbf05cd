#include "product.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void require_failed(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    _exit(1);
}

/* From -8 to 7, with no short period. */
static double entry(size_t index, uint32_t salt)
{
    uint32_t mixed = ((uint32_t)index + salt) * 2654435761U;

    return (int)(((mixed ^ mixed >> 15) * 2246822519U) >> 28) - 8;
}

static double *filled(size_t count, uint32_t salt)
{
    double *values = calloc(count, sizeof *values);

    REQUIRE(values);
    for (size_t i = 0; i < count; i++)
        values[i] = entry(i, salt);
    return values;
}

enum { SALT_A = 1000003, SALT_B = 20000003, SALT_C = 300000007 };

struct product product_make(int m, int n, int k)
{
    return (struct product){
        .m = m,
        .n = n,
        .k = k,
        .alpha = 1,
        .beta = 2,
        .a = filled((size_t)m * k, SALT_A),
        .b = filled((size_t)k * n, SALT_B),
        .c = filled((size_t)m * n, SALT_C),
    };
}

void product_free(struct product *product)
{
    free(product->a);
    free(product->b);
    free(product->c);
}

/* Freivalds's check, (C - beta C0) x = A (B x), with x = 1, 2, ..., n. */
bool product_right(const struct product *product)
{
    size_t m = product->m, n = product->n, k = product->k;
    double *bx = calloc(k + m, sizeof *bx), *residual;
    bool right = true;

    REQUIRE(bx);
    residual = bx + k;
    for (size_t j = 0; j < n; j++) {
        for (size_t p = 0; p < k; p++)
            bx[p] += product->b[p + j * k] * (double)(j + 1);
        for (size_t i = 0, at = j * m; i < m; i++, at++)
            residual[i] += (product->c[at] - product->beta * entry(at, SALT_C)) * (double)(j + 1);
    }
    for (size_t p = 0; p < k; p++)
        for (size_t i = 0; i < m; i++)
            residual[i] -= product->a[i + p * m] * bx[p];
    for (size_t i = 0; i < m; i++)
        right &= residual[i] == 0;
    free(bx);
    return right;
}
