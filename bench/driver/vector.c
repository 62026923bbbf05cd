#include "driver/vector.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>

#include "driver/operands.h"
#include "driver/parallel.h"

static struct allocation {
    struct allocation *next;
    double complex values[];
} * allocations;

struct vector vector_zero(int64_t size)
{
    struct allocation *made = calloc(1, sizeof(*made) + (size_t)size * sizeof(double complex));

    if (!made)
        err(1, "allocating a vector");
    made->next = allocations;
    allocations = made;
    return (struct vector){made->values, size};
}

void vector_release_all(void)
{
    while (allocations) {
        struct allocation *next = allocations->next;

        free(allocations);
        allocations = next;
    }
}

struct vector vector_random(int64_t size)
{
    struct vector x = vector_zero(size);

    /* No entry is near zero, so no column of a result goes unseen. */
    for (int64_t i = 0; i < size; i++)
        x.at[i] = random_at((uint64_t)i) + copysign(1, random_at((uint64_t)i));
    return x;
}

struct vector vector_combine(double alpha, struct vector x, double beta, struct vector y)
{
    struct vector sum = vector_zero(x.size);

    for (int64_t i = 0; i < x.size; i++)
        sum.at[i] = alpha * x.at[i] + beta * y.at[i];
    return sum;
}

double vector_distance(struct vector x, struct vector y)
{
    double worst = 0, scale = 0;

    for (int64_t i = 0; i < x.size; i++) {
        double difference = cabs(x.at[i] - y.at[i]);

        if (!isfinite(difference))
            return INFINITY;
        worst = fmax(worst, difference);
        scale = fmax(scale, cabs(y.at[i]));
    }
    return worst == 0 ? 0 : worst / scale;
}

double complex element(struct matrix m, int64_t row, int64_t col)
{
    struct scalar value = scalar_load(m.type, matrix_at(m, row, col));

    return value.re + (m.conj ? -value.im : value.im) * I;
}

double norm_squared(struct matrix m)
{
    double sum = 0;

    m = matrix_storage(m);
    for (int64_t col = 0; col < m.cols; col++) {
        struct range rows = matrix_rows_used(m, (struct range){col, col + 1});
        const char *column = matrix_at(m, 0, col);

        for (int64_t row = rows.begin; row < rows.end; row++) {
            struct scalar value = scalar_load(m.type, column + row * type_bytes(m.type));

            sum += value.re * value.re + value.im * value.im;
        }
    }
    return sum;
}

struct matrix with_op(struct matrix m, char trans)
{
    if (trans == 'N')
        return m;
    return trans == 'T' ? matrix_transpose(m) : matrix_adjoint(m);
}

struct product {
    struct matrix storage;
    bool trans, conj;
    struct vector x, sums[PARALLEL_MAX];
};

/* Inlined once for each type, which keeps the pass at the speed of memory. */
static inline __attribute__((always_inline)) void add_typed(const struct product *job, int thread,
                                                            int64_t col, enum type type)
{
    struct range rows = matrix_rows_used(job->storage, (struct range){col, col + 1});
    const char *column = matrix_at(job->storage, 0, col);
    double complex *y = job->sums[job->trans ? 0 : thread].at, dot = 0;
    double complex i_unit = job->conj ? -I : I, x = job->trans ? 0 : job->x.at[col];

    for (int64_t row = rows.begin; row < rows.end; row++) {
        struct scalar value = scalar_load(type, column + row * type_bytes(type));
        double complex factor = job->trans ? job->x.at[row] : x, term = value.re * factor;

        if (type_is_complex(type))
            term += value.im * i_unit * factor;
        if (job->trans)
            dot += term;
        else
            y[row] += term;
    }
    if (job->trans)
        y[col] = dot;
}

static void add_column(void *context, int thread, int64_t col)
{
    const struct product *job = context;

    if (job->storage.type == TYPE_S)
        add_typed(job, thread, col, TYPE_S);
    else if (job->storage.type == TYPE_D)
        add_typed(job, thread, col, TYPE_D);
    else if (job->storage.type == TYPE_C)
        add_typed(job, thread, col, TYPE_C);
    else
        add_typed(job, thread, col, TYPE_Z);
}

struct vector times(struct matrix m, struct vector x)
{
    struct product job = {matrix_storage(m), m.trans, m.conj, x, {vector_zero(m.rows)}};
    int sums = m.trans ? 1 : parallel_threads(job.storage);

    for (int i = 1; i < sums; i++)
        job.sums[i] = vector_zero(m.rows);
    parallel_columns(job.storage, add_column, &job);
    for (int i = 1; i < sums; i++)
        for (int64_t row = 0; row < m.rows; row++)
            job.sums[0].at[row] += job.sums[i].at[row];
    return job.sums[0];
}

static struct matrix without_diagonal(struct matrix triangle)
{
    triangle.diagonal = triangle.shape == SHAPE_LOWER ? 1 : -1;
    return triangle;
}

struct vector times_triangle(struct matrix m, char diag, struct vector x)
{
    struct vector y = times(diag == 'U' ? without_diagonal(m) : m, x);

    for (int64_t i = 0; diag == 'U' && i < x.size && i < y.size; i++)
        y.at[i] += x.at[i];
    return y;
}

struct vector times_mirrored(struct matrix m, bool hermitian, struct vector x)
{
    struct matrix mirror = with_op(without_diagonal(m), hermitian ? 'C' : 'T');

    return vector_combine(1, times(m, x), 1, times(mirror, x));
}
