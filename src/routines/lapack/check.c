#include "routines/lapack/check.h"

#include <math.h>

#include "cuda/cuda.h"
#include "routines/lapack/dense.h"

static double measure(struct job *job, enum measure which, struct matrix m)
{
    double value = 0;

    if (job_ok(job) && !matrix_is_empty(m))
        job_check(job, cuda_blas_measure(job->blas, which, m, &value));
    return value;
}

void check_size(struct job *job, enum type type, double size)
{
    if (!check_is_safe(type, size))
        job_check(job, STATUS_RANGE);
}

void check_finite(struct job *job, struct matrix m)
{
    if (!isfinite(measure(job, MEASURE_SUM, m)))
        job_check(job, STATUS_RANGE);
}

struct matrix check_upload(struct job *job, struct matrix host)
{
    struct matrix m = dense_upload(job, host);

    check_finite(job, m);
    return m;
}

struct matrix check_input(struct job *job, struct matrix host)
{
    return job_is_kept(host) ? matrix_shaped(job_input(job, host), host.shape)
                             : check_upload(job, host);
}

double check_norm(struct job *job, struct matrix m)
{
    /* nrm2 sorts elements by size to avoid overflow, and does not promise to keep a NaN. */
    double sum = measure(job, MEASURE_SUM, m);

    return isfinite(sum) ? measure(job, MEASURE_NORM, m) : sum;
}

double check_moderate(struct job *job, struct matrix m)
{
    double norm = check_norm(job, m);
    double safe = check_safe_size(m.type);

    if (!(norm <= safe && norm * sqrt(check_epsilon(m.type)) >= 1 / safe))
        job_check(job, STATUS_RANGE);
    return norm;
}

static double size_at(struct matrix host, int64_t row, int64_t col)
{
    return scalar_size(matrix_load(host, row, col));
}

struct matrix check_diagonal(struct job *job, struct matrix m)
{
    struct matrix diagonal = dense_fetch(job, dense_diagonal(m));

    for (int64_t i = 0; job_ok(job) && i < diagonal.rows; i++) {
        double size = size_at(diagonal, i, 0);

        if (size != 0)
            check_size(job, m.type, size);
    }
    return diagonal;
}

void check_regular(struct job *job, struct matrix m)
{
    struct matrix diagonal = check_diagonal(job, m);

    for (int64_t i = 0; job_ok(job) && i < diagonal.rows; i++) {
        if (size_at(diagonal, i, 0) == 0)
            job_check(job, STATUS_INFO);
    }
}

static double column_sum(struct matrix host, int64_t col)
{
    double sum = 0;

    for (int64_t row = 0; row < host.rows; row++)
        sum += size_at(host, row, col);
    return sum;
}

void check_pivots(struct job *job, struct matrix m, struct matrix host)
{
    struct matrix diagonal = check_diagonal(job, m);
    double noise = check_pivot_noise(m), largest = 0;

    for (int64_t i = 0; job_ok(job) && i < diagonal.rows; i++)
        largest = max_real(largest, size_at(diagonal, i, 0));
    /* A column's scale passes through LU and QR to its pivot, and says nothing about the rank. */
    for (int64_t i = 0; job_ok(job) && i < diagonal.rows; i++) {
        double pivot = size_at(diagonal, i, 0);

        if (pivot <= noise * largest && pivot <= noise * column_sum(host, i))
            job_check(job, STATUS_INFO);
    }
}

double check_pivot_noise(struct matrix m)
{
    /* Without the cap, ordinary large matrices in single precision would count as singular. */
    return min_real(4 * (double)min_int(m.rows, m.cols) * check_epsilon(m.type), 0x1p-15);
}

double check_tolerance(struct matrix m)
{
    return (16 + 8 * sqrt((double)m.rows)) * check_epsilon(m.type);
}

double check_elimination_tolerance(struct matrix m)
{
    return check_tolerance(m) + (double)min_int(m.rows, m.cols) / 4 * check_epsilon(m.type);
}

struct matrix check_probes(struct job *job, enum type type, int64_t rows, int64_t count)
{
    struct matrix x = dense_host(job, type, rows, count);
    double step = sqrt(12.0 / (double)count) * 0x1p-32; /* uniform, with variance 1 / count */
    int64_t elements = job_ok(job) ? rows * count : 0;
    uint64_t state = 1;

    for (int64_t i = 0; i < elements; i++)
        scalar_store(type, SCALAR((int32_t)(random_next(&state) >> 32) * step),
                     x.data + i * type_bytes(type));
    return x;
}

int64_t *check_make_flag(struct job *job)
{
    return (int64_t *)dense_zero(job, TYPE_D, 1, 1).data;
}

void check_flag(struct job *job, int64_t *flag, enum status status)
{
    struct matrix host = dense_fetch(job, matrix_make(TYPE_D, flag, 1, 1, 1));

    if (job_ok(job) && *matrix_word(host, 0, 0) != 0)
        job_check(job, status);
}
