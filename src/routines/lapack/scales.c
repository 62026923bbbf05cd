#include "routines/lapack/scales.h"

#include <math.h>

#include "routines/lapack/dense.h"
#include "routines/lapack/residual.h"

/* With fewer, chance alone spreads the sizes of some thousand equal rows over a factor of ten. */
enum { SAMPLE_COLUMNS = 16 };

struct matrix scales_sample(struct job *job, struct matrix m)
{
    return dense_product(
        job, m, dense_upload(job, residual_host_probes(job, m.type, m.cols, SAMPLE_COLUMNS)));
}

struct scales scales_of_sample(struct job *job, struct matrix sample)
{
    int mark = job_mark(job);
    struct matrix host = dense_fetch(job, sample);
    double *sizes = job_host_memory(job, sample.rows * (int64_t)sizeof *sizes);
    int64_t rows = job_ok(job) ? sample.rows : 0;
    struct scales scales = {.smallest = INFINITY};

    for (int64_t row = 0; row < rows; row++) {
        double sum = 0;

        for (int64_t col = 0; col < SAMPLE_COLUMNS; col++)
            sum += scalar_size(matrix_load(host, row, col));
        sizes[row] = sum / sqrt(SAMPLE_COLUMNS);
        scales.largest = max_real(scales.largest, sizes[row]);
        scales.smallest = min_real(scales.smallest, sizes[row] ?: INFINITY);
    }
    for (int64_t row = 0; row < rows; row++) {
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
