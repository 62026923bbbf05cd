#include "routines/lapack/scales.h"

#include <math.h>
#include <string.h>

#include "routines/lapack/check.h"
#include "routines/lapack/dense.h"

/* With fewer, chance alone spreads the sizes of some thousand equal rows over a factor of ten. */
enum { SAMPLE_COLUMNS = 16 };

struct matrix scales_sample(struct job *job, struct matrix m)
{
    return dense_product(job, m,
                         dense_upload(job, check_probes(job, m.type, m.cols, SAMPLE_COLUMNS)));
}

/* On the host; NULL after a failure. */
static double *row_sizes(struct job *job, struct matrix sample)
{
    struct matrix host = dense_fetch(job, sample);
    double *sizes = job_host_memory(job, sample.rows * (int64_t)sizeof *sizes);

    for (int64_t row = 0; sizes && row < sample.rows; row++) {
        double sum = 0;

        for (int64_t col = 0; col < SAMPLE_COLUMNS; col++)
            sum += scalar_size(matrix_load(host, row, col));
        sizes[row] = sum / sqrt(SAMPLE_COLUMNS);
    }
    return sizes;
}

struct scales scales_of_sample(struct job *job, struct matrix sample)
{
    int mark = job_mark(job);
    const double *sizes = row_sizes(job, sample);
    struct scales scales = {.smallest = INFINITY};

    for (int64_t row = 0; sizes && row < sample.rows; row++) {
        scales.largest = max_real(scales.largest, sizes[row]);
        scales.smallest = min_real(scales.smallest, sizes[row] ?: INFINITY);
    }
    for (int64_t row = 0; sizes && row < sample.rows; row++) {
        scales.zero_rows += sizes[row] == 0;
        scales.small_rows += sizes[row] > 0 && sizes[row] * SCALES_GRADED < scales.largest;
    }
    job_release(job, mark);
    return scales;
}

struct scales scales_of_rows(struct job *job, struct matrix m)
{
    int mark = job_mark(job);
    struct scales scales = scales_of_sample(job, scales_sample(job, m));

    job_release(job, mark);
    return scales;
}

struct matrix scales_sorter(struct job *job, struct matrix m)
{
    struct matrix sorter = job_matrix(job, m.type, m.rows, m.rows);
    int mark = job_mark(job);
    const double *sizes = row_sizes(job, scales_sample(job, m));
    struct matrix host = dense_host(job, m.type, m.rows, m.rows);

    if (job_ok(job))
        memset(host.data, 0, (size_t)matrix_packed_bytes(host));
    for (int64_t row = 0; job_ok(job) && row < m.rows; row++) {
        int64_t place = 0;

        for (int64_t other = 0; other < m.rows; other++)
            place += other < row ? sizes[other] >= sizes[row] : sizes[other] > sizes[row];
        matrix_store(host, place, row, SCALAR(1));
    }
    job_upload(job, host, sorter);
    job_release(job, mark);
    return sorter;
}
