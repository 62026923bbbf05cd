/* iterate THREADS ROUNDS: threads multiply by one matrix, which changes once, and check it all. */
#include <pthread.h>
#include <stdlib.h>

#include "product.h"

void dgemv_(const char *trans, const int *m, const int *n, const double *alpha, const double *a,
            const int *lda, const double *x, const int *incx, const double *beta, double *y,
            const int *incy, size_t length);

enum { ORDER = 800, MOST_THREADS = 16, CHANGED_ROW = 321 };

static double *a;
static int rounds;

/* All elements of a are 1 but one. */
static void *multiply(void *unused)
{
    const int n = ORDER, step = 1;
    const double one = 1;
    double x[ORDER], y[ORDER], odd = a[ORDER * (ORDER / 2) + CHANGED_ROW];

    for (int round = 1; round <= rounds; round++) {
        for (int i = 0; i < n; i++)
            x[i] = y[i] = round;
        dgemv_("N", &n, &n, &one, a, &n, x, &step, &one, y, &step, 1);
        for (int i = 0; i < n; i++)
            REQUIRE(y[i] == round * (n + (i == CHANGED_ROW ? odd : 1)));
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];

    REQUIRE(argc == 3);

    int count = (int)strtol(argv[1], NULL, 10);
    rounds = (int)strtol(argv[2], NULL, 10);
    a = malloc(sizeof *a * ORDER * ORDER);
    REQUIRE(a && count <= MOST_THREADS);
    for (int i = 0; i < ORDER * ORDER; i++)
        a[i] = 1;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < count; i++)
            REQUIRE(pthread_create(&threads[i], NULL, multiply, NULL) == 0);
        for (int i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
        a[ORDER * (ORDER / 2) + CHANGED_ROW]++;
    }
    free(a);
    return 0;
}
