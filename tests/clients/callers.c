/* callers THREADS ROUNDS N: threads that each multiply and solve at order N, and check it all. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "product.h"

void dgesv_(const int *n, const int *nrhs, double *a, const int *lda, int *pivots, double *b,
            const int *ldb, int *info);

static int rounds, order;
static pthread_barrier_t together;

/* The solution is all `value`, so one thread's result cannot pass for another's. */
static void solve(int n, double value)
{
    double *a = calloc((size_t)n * (n + 1), sizeof *a), *b = a + (size_t)n * n;
    int *pivots = calloc(n, sizeof *pivots), info = -1;

    for (int col = 0; col < n; col++) {
        for (int row = 0; row < n; row++) {
            a[(size_t)col * n + row] = (row * 7 + col * 3) % 5 + (row + col == n - 1) * 5 * n;
            b[row] += value * a[(size_t)col * n + row];
        }
    }
    dgesv_(&n, &(int){1}, a, &n, pivots, b, &n, &info);
    REQUIRE(info == 0);
    for (int row = 0; row < n; row++)
        REQUIRE(fabs(b[row] - value) < 1e-12 * value);
    free(a);
    free(pivots);
}

static void *call(void *index)
{
    int own = *(int *)index;

    for (int round = 0; round < rounds; round++) {
        pthread_barrier_wait(&together);
        product_test(order + own, order, order + round % 3);
        solve(order + own, 1 + own + round);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    enum { MOST = 64 };
    pthread_t threads[MOST];
    int indices[MOST];

    REQUIRE(argc == 4);

    int count = (int)strtol(argv[1], NULL, 10);
    rounds = (int)strtol(argv[2], NULL, 10);
    order = (int)strtol(argv[3], NULL, 10);
    REQUIRE(count <= MOST && pthread_barrier_init(&together, NULL, count) == 0);
    for (int i = 0; i < count; i++) {
        indices[i] = i;
        REQUIRE(pthread_create(&threads[i], NULL, call, &indices[i]) == 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
