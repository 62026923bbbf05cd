/* A product and a solve, with integers of OWN_BYTES. Each has a stranger beside it in memory, so
 * that it cannot be read or written at the other width. */
#include <stdint.h>

#if OWN_BYTES == 4
typedef int32_t own_int;
#else
typedef int64_t own_int;
#endif

void dgemm_(const char *transa, const char *transb, const own_int *m, const own_int *n,
            const own_int *k, const double *alpha, const double *a, const own_int *lda,
            const double *b, const own_int *ldb, const double *beta, double *c, const own_int *ldc);
void dgetrf_(const own_int *m, const own_int *n, double *a, const own_int *lda, own_int *pivots,
             own_int *info);
void dgetrs_(const char *trans, const own_int *n, const own_int *count, const double *a,
             const own_int *lda, const own_int *pivots, double *b, const own_int *ldb,
             own_int *info);

enum { N = 40 };

/* Returns the number of wrong results. A is twice the reversal, so all are exact. */
int count_wrong(void)
{
    const own_int n[] = {N, -1};
    const double one = 1, zero = 0;
    own_int pivots[N], info[] = {-1, -1, -1, -1};
    double a[N * N] = {0}, x[N * N], b[N * N];

    for (int i = 0; i < N; i++)
        a[N - 1 - i + i * N] = 2;
    for (int i = 0; i < N * N; i++)
        x[i] = i;
    dgemm_("N", "N", n, n, n, &one, a, n, x, n, &zero, b, n);
    dgetrf_(n, n, a, n, pivots, &info[0]);
    dgetrs_("N", n, n, a, n, pivots, b, n, &info[2]);

    int wrong = (info[0] != 0) + (info[1] != -1) + (info[2] != 0) + (info[3] != -1);
    for (int i = 0; i < N; i++)
        wrong += pivots[i] != (i < N / 2 ? N - i : i + 1);
    for (int i = 0; i < N * N; i++)
        wrong += b[i] != x[i];
    return wrong;
}
