#include "routines/lapack/check.h"

#include <math.h>

#include "cuda/blas_extra.h"
#include "routines/lapack/dense.h"

static double measure(struct job *job, enum measure which, struct matrix m)
{
    double value = 0;

    if (job_ok(job) && !matrix_is_empty(m))
        job_check(job, cuda_blas_measure(job->blas, which, m, &value));
    return value;
}

void check_finite(struct job *job, struct matrix m)
{
    if (!isfinite(measure(job, MEASURE_SUM, m)))
        job_check(job, STATUS_RANGE);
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

double check_diagonal(struct job *job, struct matrix m)
{
    struct matrix diagonal = dense_fetch(job, dense_diagonal(m));
    double safe = check_safe_size(m.type);
    double least = safe;
    double most = 1 / safe;

    for (int64_t i = 0; job_ok(job) && i < diagonal.rows; i++) {
        struct scalar entry = scalar_load(m.type, matrix_at(diagonal, i, 0));
        double size = fabs(entry.re) + fabs(entry.im);

        if (size != 0 && !(size >= 1 / safe && size <= safe))
            job_check(job, STATUS_RANGE);
        least = min_real(least, size);
        most = max_real(most, size);
    }
    return job_ok(job) ? least / most : 0;
}

void check_regular(struct job *job, struct matrix m, double least)
{
    if (check_diagonal(job, m) <= least)
        job_check(job, STATUS_INFO);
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

struct matrix check_probes(struct job *job, enum type type, int64_t rows)
{
    struct matrix x = dense_host(job, type, rows, CHECK_PROBES);
    /* Uniform, with variance 1 / CHECK_PROBES. */
    double width = sqrt(12.0 / CHECK_PROBES);
    uint64_t state = 1;

    for (int64_t i = 0; job_ok(job) && i < rows * CHECK_PROBES; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX generator */
        scalar_store(type, SCALAR(((double)(state >> 11) * 0x1p-53 - 0.5) * width),
                     x.data + i * type_bytes(type));
    }
    return x;
}
