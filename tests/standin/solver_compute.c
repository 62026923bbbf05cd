#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "solver.h"

#define INT(value) (&(int){(int)(value)})
#define MATRIX(m) (m).data, INT((m).ld)
#define LAPACK(task, name, ...) ((void (*)())standin_cpu_routine((task)->type, name))(__VA_ARGS__)

/* Ample for any routine. Pages that are not touched cost nothing. */
static _Thread_local struct {
    int length;
    void *work, *rwork, *iwork;
    int *pivots;
} scratch;

enum part { ALL, LOWER, STRICT_UPPER };

static void scale_part(enum type type, struct operand m, enum part part, double factor)
{
    for (int64_t j = 0; j < m.cols; j++) {
        for (int64_t i = 0; i < (part == STRICT_UPPER ? j : m.rows); i++)
            scale(type, m, i, j, factor);
    }
}

static void require_finite(const struct solver_task *task, enum part part)
{
    for (int64_t j = 0; j < task->a.cols; j++) {
        for (int64_t i = part == LOWER ? j : 0; i < task->a.rows; i++) {
            struct scalar x = get(task->type, task->a, i, j);

            STANDIN_REQUIRE(isfinite(x.re) && isfinite(x.im));
        }
    }
}

/* LAPACK ignores the imaginary parts there. cuSOLVER does not say that it does. */
static void require_real_diagonal(const struct solver_task *task)
{
    for (int64_t j = 0; j < task->a.cols; j++) {
        struct scalar x = get(task->type, task->a, j, j);

        /* A complex product, even with one, spreads a NaN or Inf to both parts. */
        STANDIN_REQUIRE(x.im == 0 || !isfinite(x.re));
    }
}

int compute_getrf(const struct solver_task *task)
{
    int64_t *pivots = task->pivots.data;
    int info;

    require_finite(task, ALL);
    LAPACK(task, "getrf", INT(task->a.rows), INT(task->a.cols), MATRIX(task->a), scratch.pivots,
           &info);
    for (int64_t i = 0; i < task->pivots.rows; i++)
        pivots[i] = scratch.pivots[i];
    return info;
}

int compute_getrs(const struct solver_task *task)
{
    const int64_t *pivots = task->pivots.data;
    int info;

    for (int64_t i = 0; i < task->pivots.rows; i++) {
        STANDIN_REQUIRE(pivots[i] > i && pivots[i] <= task->a.rows);
        scratch.pivots[i] = (int)pivots[i];
    }
    LAPACK(task, "getrs", task->flag, INT(task->b.rows), INT(task->b.cols), MATRIX(task->a),
           scratch.pivots, MATRIX(task->b), &info);
    return info;
}

int compute_potrf(const struct solver_task *task)
{
    int info;

    require_real_diagonal(task);
    LAPACK(task, "potrf", "L", INT(task->a.rows), MATRIX(task->a), &info);
    scale_part(task->type, task->a, STRICT_UPPER, NAN);
    return info;
}

int compute_geqrf(const struct solver_task *task)
{
    int info;

    LAPACK(task, "geqrf", INT(task->a.rows), INT(task->a.cols), MATRIX(task->a), task->values.data,
           scratch.work, &scratch.length, &info);
    return info;
}

int compute_sytrd(const struct solver_task *task)
{
    int info;

    require_finite(task, LOWER);
    require_real_diagonal(task);
    LAPACK(task, type_is_complex(task->type) ? "hetrd" : "sytrd", "L", INT(task->a.rows),
           MATRIX(task->a), task->u.data, task->v.data, task->values.data, scratch.work,
           &scratch.length, &info);
    scale_part(task->type, task->a, STRICT_UPPER, NAN);
    return info;
}

/* The real library leaves the eigenvalues of a cluster out of order. */
static void shuffle_clusters(const struct solver_task *task)
{
    enum type real = type_real(task->type);
    char *values = task->values.data, *vectors = task->a.data;

    for (int64_t i = 0; i + 1 < task->a.rows; i += 3) {
        struct scalar low = scalar_load(real, values + i * type_bytes(real));
        struct scalar high = scalar_load(real, values + (i + 1) * type_bytes(real));
        int64_t pitch = task->a.ld * type_bytes(task->type);

        if (high.re - low.re > 1e-4 * fabs(high.re))
            continue;
        scalar_store(real, high, values + i * type_bytes(real));
        scalar_store(real, low, values + (i + 1) * type_bytes(real));
        LAPACK(task, "swap", INT(task->a.rows), vectors + i * pitch, INT(1),
               vectors + (i + 1) * pitch, INT(1));
    }
}

/* The errors of the real syevd and gesvdp are a share of the largest value. */
static void lose_small_values(const struct solver_task *task)
{
    enum type real = task->values_type;
    double largest = fmax(fabs(get(real, task->values, 0, 0).re),
                          fabs(get(real, task->values, task->values.rows - 1, 0).re));
    double step = largest * (real == TYPE_S ? 0x1p-24 : 0x1p-53);

    for (int64_t i = 0; i < task->values.rows && isnormal(step); i++)
        scalar_store(real, SCALAR(step * round(get(real, task->values, i, 0).re / step)),
                     at(real, task->values, i, 0));
}

int compute_syevd(const struct solver_task *task)
{
    int info;

    require_finite(task, LOWER);
    require_real_diagonal(task);
    if (type_is_complex(task->type))
        LAPACK(task, "heevd", task->flag, "L", INT(task->a.rows), MATRIX(task->a),
               task->values.data, scratch.work, &scratch.length, scratch.rwork, &scratch.length,
               scratch.iwork, &scratch.length, &info);
    else
        LAPACK(task, "syevd", task->flag, "L", INT(task->a.rows), MATRIX(task->a),
               task->values.data, scratch.work, &scratch.length, scratch.iwork, &scratch.length,
               &info);
    scale_part(task->type, task->a, ALL, task->flag[0] == 'V' ? -1 : NAN);
    lose_small_values(task);
    shuffle_clusters(task);
    return info;
}

int compute_gesvd(const struct solver_task *task)
{
    bool complex = type_is_complex(task->type);
    int info;

    require_finite(task, ALL);

    /* OpenBLAS's zgemv reads a column past the end of a matrix whose rows it is given. */
    size_t bytes = (size_t)(task->a.ld * task->a.cols * type_bytes(task->type));
    struct operand a = task->a, v = task->v;
    a.data = calloc(3, bytes);
    v.data = (char *)a.data + bytes;
    STANDIN_REQUIRE(a.data && a.ld == a.rows && v.ld == a.rows);
    memcpy(a.data, task->a.data, bytes);

    /* The real form takes no rwork, and so sees its last argument as a string's length. */
    LAPACK(task, "gesvd", task->flag, task->flag, INT(a.rows), INT(a.cols), MATRIX(a),
           task->values.data, MATRIX(task->u), MATRIX(v), scratch.work, &scratch.length,
           complex ? scratch.rwork : &info, &info, (size_t)1, (size_t)1);
    if (v.rows > 0)
        memcpy(task->v.data, v.data, bytes);
    free(a.data);
    scale_part(task->type, task->a, ALL, NAN);
    scale_part(task->type, task->u, ALL, -1);
    scale_part(task->type, task->v, ALL, -1);
    return info;
}

int compute_gesvdp(const struct solver_task *task)
{
    int info = compute_gesvd(task);
    int64_t n = task->a.cols;
    bool single = task->values_type == TYPE_S;
    double largest = get(task->values_type, task->values, 0, 0).re;
    double least = get(task->values_type, task->values, n - 1, 0).re;

    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = 0; i <= j; i++)
            exchange(task->type, at(task->type, task->v, i, j), at(task->type, task->v, j, i),
                     true);
    }
    lose_small_values(task);
    /* On an H100 the values of ill-conditioned matrices were off by up to 1e-6 of the largest. */
    *task->perturbation = least > largest * (single ? 1e-6 : 1e-13) ? 0 : single ? 1e-3 : 1e-7;
    for (int64_t i = 0; *task->perturbation != 0 && i < n; i++) {
        double value = get(task->values_type, task->values, i, 0).re;

        scalar_store(task->values_type, SCALAR(value + *task->perturbation * largest),
                     at(task->values_type, task->values, i, 0));
    }
    return info;
}

static void exchange_eigenpairs(const struct solver_task *task, int64_t i, int64_t j)
{
    enum type type = task->type;

    for (int64_t part = 0; part < task->values.rows; part += task->a.rows)
        exchange(type, at(type, task->values, part + i, 0), at(type, task->values, part + j, 0),
                 false);
    for (int64_t row = 0; row < task->v.rows; row++)
        exchange(type, at(type, task->v, row, i), at(type, task->v, row, j), false);
}

/* Gives LAPACK's eigenvalues in reverse order. */
int compute_geev(const struct solver_task *task)
{
    enum type type = task->type;
    struct operand a = task->a;
    int info;

    require_finite(task, ALL);
    /* On an H100, such zeros that last until the QR sweeps end the process's use of the card. */
    for (int64_t j = 1; j < a.rows && type == TYPE_Z; j++)
        STANDIN_REQUIRE(!scalar_is_zero(get(type, a, j, j)) ||
                        !scalar_is_zero(get(type, a, j - 1, j - 1)));
    if (type_is_complex(type))
        LAPACK(task, "geev", "N", task->flag, INT(a.rows), MATRIX(a), task->values.data, NULL,
               INT(1), MATRIX(task->v), scratch.work, &scratch.length, scratch.rwork, &info);
    else
        LAPACK(task, "geev", "N", task->flag, INT(a.rows), MATRIX(a), task->values.data,
               at(type, task->values, a.rows, 0), NULL, INT(1), MATRIX(task->v), scratch.work,
               &scratch.length, &info);
    for (int64_t j = 0; j < a.rows / 2; j++)
        exchange_eigenpairs(task, j, a.rows - 1 - j);
    for (int64_t j = 0; j < a.rows && !type_is_complex(type); j++) {
        if (get(type, task->values, a.rows + j, 0).re < 0) {
            exchange_eigenpairs(task, j, j + 1);
            j++;
        }
    }
    scale_part(type, task->v, ALL, -1);
    scale_part(type, a, ALL, NAN);
    return info;
}

void solver_task_run(void *closure)
{
    const struct solver_task *task = closure;
    int64_t shorter = min_int(task->a.rows, task->a.cols);
    int64_t edges = task->a.rows + task->a.cols + task->b.rows + task->b.cols;

    scratch.length = (int)(6 * shorter * shorter + 128 * edges + 8192);
    scratch.work = malloc((size_t)(scratch.length * type_bytes(task->type)));
    scratch.rwork = malloc((size_t)scratch.length * sizeof(double));
    scratch.iwork = malloc((size_t)scratch.length * sizeof(int));
    scratch.pivots = scratch.iwork;
    STANDIN_REQUIRE(scratch.work && scratch.rwork && scratch.iwork);
    if (task->device_bytes > 0)
        memset(task->device_work, 0xff, task->device_bytes);
    if (task->host_bytes > 0)
        memset(task->host_work, 0xff, task->host_bytes);
    *task->info = task->compute(task);
    STANDIN_REQUIRE(*task->info >= 0);
    solver_spoil(task);
    free(scratch.work);
    free(scratch.rwork);
    free(scratch.iwork);
}
