#include "routines/lapack/tridiagonal.h"

#include <math.h>

#include "routines/lapack/dense.h"

/* An integer that is not negative reads the same at either width, and so does an `info` of zero. */
#define INTEGER(value) (&(int64_t){value})

/* A copy in double precision, with room for n elements. */
static double *widened(struct job *job, struct matrix vector, int64_t n)
{
    double *copy = job_host_memory(job, n * (int64_t)sizeof *copy);

    for (int64_t i = 0; job_ok(job) && i < n; i++) {
        copy[i] = i < vector.rows ? matrix_load(vector, i, 0).re : 0;
        if (!isfinite(copy[i]))
            job_check(job, STATUS_INACCURATE);
    }
    return copy;
}

static void *words(struct job *job, int64_t count)
{
    return job_host_memory(job, count * (int64_t)sizeof(int64_t));
}

static void *find(struct job *job, const struct tridiagonal *t, const char *name)
{
    void *routine = t->in->find_on_cpu(t->in, TYPE_D, name);

    return job_check(job, routine ? STATUS_OK : STATUS_OPTION) ? routine : NULL;
}

static const double *find_values(struct job *job, const struct tridiagonal *t)
{
    int64_t n = t->diagonal.rows, info = 0;
    double *d = widened(job, t->diagonal, n), *e = widened(job, t->beside, n);
    void (*sterf)(int64_t *, double *, double *, int64_t *) = find(job, t, "sterf");

    if (sterf)
        sterf(&n, d, e, &info);
    job_check(job, info ? STATUS_INFO : STATUS_OK);
    return d;
}

static void divide(struct job *job, const struct tridiagonal *t, double *z)
{
    int64_t n = t->diagonal.rows, lwork = 1 + 4 * n + n * n, liwork = 3 + 5 * n, info = 0;
    double *d = widened(job, t->diagonal, n), *e = widened(job, t->beside, n);
    void *work = words(job, lwork), *iwork = words(job, liwork);
    void (*stedc)(const char *, int64_t *, double *, double *, double *, int64_t *, void *,
                  int64_t *, void *, int64_t *, int64_t *, size_t) = find(job, t, "stedc");

    if (stedc)
        stedc("I", &n, d, e, z, &n, work, &lwork, iwork, &liwork, &info, 1);
    job_check(job, info ? STATUS_INFO : STATUS_OK);
}

static void represent(struct job *job, const struct tridiagonal *t, double *z)
{
    int64_t n = t->diagonal.rows, lwork = 18 * n, liwork = 10 * n, info = 0;
    double *d = widened(job, t->diagonal, n), *e = widened(job, t->beside, n), bound = 0;
    void *w = words(job, n), *support = words(job, 2 * n);
    void *work = words(job, lwork), *iwork = words(job, liwork);
    void (*stemr)(const char *, const char *, int64_t *, double *, double *, double *, double *,
                  int64_t *, int64_t *, int64_t *, void *, double *, int64_t *, int64_t *, void *,
                  int64_t *, void *, int64_t *, void *, int64_t *, int64_t *, size_t, size_t) =
        find(job, t, "stemr");

    if (stemr)
        stemr("V", "A", &n, d, e, &bound, &bound, &n, &n, INTEGER(0), w, z, &n, &n, support,
              INTEGER(1), work, &lwork, iwork, &liwork, &info, 1, 1);
    job_check(job, info ? STATUS_INFO : STATUS_OK);
}

/* MRRR stands in for the QR iteration, whose vectors take O(n^3). But it takes what lies below eps
 * times the norm for zero. Such eigenvalues are rounding noise unless they all have one sign, or
 * the matrix has scales that far apart. */
static bool needs_iteration(const struct tridiagonal *t, const double *values)
{
    int64_t n = t->diagonal.rows;
    double largest = max_real(-values[0], values[n - 1]), least = largest;

    for (int64_t i = 0; i < n; i++)
        least = min_real(least, fabs(values[i]));
    return t->method == TRIDIAGONAL_QR && least < 0x1p-50 * largest &&
           (t->spread > 0x1p42 || values[0] > 0 || values[n - 1] < 0);
}

struct matrix tridiagonal_solve(struct job *job, const struct tridiagonal *t, struct matrix z,
                                bool reversed)
{
    int mark = job_mark(job);
    int64_t n = t->diagonal.rows;
    const double *values = find_values(job, t);

    if (t->method != TRIDIAGONAL_VALUES) {
        double *vectors = words(job, n * n);

        if (job_ok(job) && needs_iteration(t, values))
            job_check(job, STATUS_RANGE);
        (t->method == TRIDIAGONAL_DIVIDE ? divide : represent)(job, t, vectors);
        for (int64_t col = 0; job_ok(job) && col < n; col++) {
            for (int64_t row = 0; row < n; row++)
                matrix_store(z, row, reversed ? n - 1 - col : col, SCALAR(vectors[row + col * n]));
        }
    }
    for (int64_t i = 0; job_ok(job) && i < n; i++)
        matrix_store(t->diagonal, i, 0, SCALAR(values[i]));
    job_release(job, mark);
    return t->diagonal;
}
