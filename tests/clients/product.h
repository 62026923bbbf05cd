/* C = A B + 2 C on small whole numbers, so that a right result is exact in any order of summation.
 */
#pragma once

#include <stdbool.h>

/* Ends the program with status 1 and the failed condition on stderr. */
#define REQUIRE(condition) ((condition) ? (void)0 : require_failed(#condition, __FILE__, __LINE__))
_Noreturn void require_failed(const char *condition, const char *file, int line);

/* Column-major, with no padding. */
struct product {
    int m, n, k;
    double alpha, beta;
    double *a, *b, *c;
};

struct product product_make(int m, int n, int k);
void product_free(struct product *product);

/* Whether c is the result of one multiplication. Takes O(n^2) time. */
bool product_right(const struct product *product);

/* One call of dgemm_. */
void product_run(struct product *product);

/* Makes and runs a product, and requires that it is right. */
void product_test(int m, int n, int k);
