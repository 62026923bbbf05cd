#include "routines/lapack/eigen.h"

#include <math.h>
#include <stdlib.h>

#include "routines/lapack/check.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/reflect.h"
#include "routines/lapack/residual.h"
#include "routines/lapack/scales.h"

/* syevd's errors are a share of the largest eigenvalue. Up to this spread they stay within about 15
 * times those of the QR iteration on the smallest. */
static const double GRADED_SPREAD = 0x1p10;

struct problem {
    struct eigen_request request;
    struct matrix a, room;
    double norm, trace;
    double largest,
        spread; /* the scale of the largest eigenvalue, and its ratio to the smallest's */
    bool has_zero_row;
};

static bool wants_vectors(const struct problem *p)
{
    return p->request.method != TRIDIAGONAL_VALUES;
}

/* The eigenvalues of D M D have the scales of D^2. The diagonal has them too if M is definite, and
 * the rows have those of D. */
static void examine(struct job *job, struct problem *p)
{
    p->norm = check_moderate(job, p->a);

    struct matrix diagonal = dense_fetch(job, dense_diagonal(p->a));
    struct scales rows = scales_of_rows(job, p->a);
    double least = INFINITY, most = 0, sum = 0, ratio = rows.largest / rows.smallest;

    for (int64_t i = 0; job_ok(job) && i < diagonal.rows; i++) {
        double size = fabs(eigen_value(diagonal, i));

        least = min_real(least, size ?: INFINITY);
        most = max_real(most, size);
        sum += size;
        p->trace += eigen_value(diagonal, i);
    }
    p->largest = rows.largest;
    p->spread = max_real(GRADED_SPREAD * ratio * ratio / (SCALES_GRADED * SCALES_GRADED),
                         max_real(sum == fabs(p->trace) ? most / least : 0, 1));
    p->has_zero_row = rows.zero_rows > 0;
}

static struct matrix unshifted(struct job *job, struct matrix values, double shift)
{
    for (int64_t i = 0; job_ok(job) && i < values.rows; i++)
        matrix_store(values, i, 0, SCALAR(eigen_value(values, i) - shift));
    return values;
}

/* Without vectors, all that can be tested is the sum of the values and of their squares. */
static bool is_accurate(struct job *job, const struct problem *p, struct eigen eigen)
{
    double sum = 0, sizes = 0, squares = 0, tolerance = check_tolerance(p->a);

    if (wants_vectors(p))
        return residual_is_spectral(job, factor_plain(p->a), eigen.vectors, eigen.values,
                                    eigen.vectors);
    for (int64_t i = 0; job_ok(job) && i < p->a.rows; i++) {
        double value = eigen_value(eigen.values, i);

        sum += value;
        sizes += fabs(value);
        squares += value * value;
    }
    return fabs(sum - p->trace) <= tolerance * sizes &&
           fabs(sqrt(squares) - p->norm) <= tolerance * p->norm;
}

static int compare_places(const void *left, const void *right, void *values)
{
    int64_t i = *(const int64_t *)left, j = *(const int64_t *)right;
    double x = eigen_value(*(struct matrix *)values, i),
           y = eigen_value(*(struct matrix *)values, j);

    return x == y ? (i > j) - (i < j) : (x > y) - (x < y);
}

/* cuSOLVER leaves the eigenvalues of a cluster slightly out of order. */
static struct eigen sorted(struct job *job, struct eigen eigen, bool vectors)
{
    struct matrix found = eigen.values;
    int64_t n = found.rows, in_order = 1;

    while (job_ok(job) && in_order < n &&
           eigen_value(found, in_order - 1) <= eigen_value(found, in_order))
        in_order++;
    if (in_order == n)
        return eigen;

    int64_t *places = job_host_memory(job, n * (int64_t)sizeof *places);
    struct matrix values = dense_host(job, found.type, n, 1);
    struct matrix moved = job_matrix(job, eigen.vectors.type, n, vectors ? n : 0);
    if (!job_ok(job))
        return eigen;
    for (int64_t i = 0; i < n; i++)
        places[i] = i;
    qsort_r(places, (size_t)n, sizeof *places, compare_places, &found);
    for (int64_t i = 0, begin = 0; i < n; i++) {
        matrix_store(values, i, 0, SCALAR(eigen_value(found, places[i])));
        if (vectors && (i + 1 == n || places[i + 1] != places[i] + 1)) {
            job_copy(job, matrix_cols(eigen.vectors, (struct range){places[begin], places[i] + 1}),
                     matrix_cols(moved, (struct range){begin, i + 1}));
            begin = i + 1;
        }
    }
    return (struct eigen){values, moved};
}

/* Beside zero rows, the reduction of a matrix of low rank shrinks its rounding errors step by step.
 * cuSOLVER's reflectors are not unitary once those underflow. A shift keeps them from shrinking:
 * first one that is itself below rounding, and if the result is wrong all the same, a large one. */
static double small_shift(const struct problem *p)
{
    return p->has_zero_row ? check_epsilon(p->a.type) / 16 * p->largest / p->spread : 0;
}

static struct eigen by_syevd(struct job *job, const struct problem *p)
{
    const double shifts[] = {small_shift(p), p->norm / 32};
    struct solver_call call = {SOLVER_SYEVD, .vectors = wants_vectors(p), .a = p->room};
    struct eigen eigen = {job_matrix(job, type_real(p->a.type), p->a.rows, 1), p->room};
    enum status verdict = STATUS_INACCURATE;

    call.values = eigen.values;
    for (int attempt = 0; attempt < COUNT_OF(shifts) && verdict != STATUS_OK; attempt++) {
        job_copy(job, p->a, p->room);
        dense_shift(job, SCALAR(shifts[attempt]), p->room);
        verdict = dense_try_solver(job, &call) ? STATUS_INFO : STATUS_OK;
        eigen.values = unshifted(job, dense_fetch(job, call.values), shifts[attempt]);
        if (verdict == STATUS_OK && !is_accurate(job, p, eigen))
            verdict = STATUS_INACCURATE;
    }
    job_check(job, verdict);
    return sorted(job, eigen, wants_vectors(p));
}

/* MRRR's vectors are less orthogonal than the QR iteration's. z (3 I - z' z) / 2 mends that. */
static struct matrix orthogonalized(struct job *job, struct matrix z)
{
    struct matrix gram = dense_product(job, matrix_adjoint(z), z), better = dense_copy(job, z);

    dense_shift(job, SCALAR(-1), gram);
    job_blas(job, &(struct blas){BLAS_GEMM, .alpha = SCALAR(-0.5), .beta = SCALAR(1), .a = z,
                                 .b = gram, .c = better});
    return better;
}

/* The card reduces the matrix and the CPU library solves the tridiagonal problem. An upper triangle
 * is reduced as the lower one of the matrix with its rows and columns reversed. */
static struct eigen by_reduction(struct job *job, const struct problem *p)
{
    enum type type = p->a.type, real = type_real(type);
    int64_t n = p->a.rows;
    bool reversed = p->request.uplo == SHAPE_UPPER;
    struct solver_call call = {SOLVER_SYTRD, .a = p->room,
                               .values = job_matrix(job, type, n - 1, 1)};

    call.u = job_matrix(job, real, n, 1);
    call.v = job_matrix(job, real, n - 1, 1);
    check_size(job, type, p->largest / p->spread);
    (reversed ? dense_reverse : job_copy)(job, p->a, p->room);
    dense_shift(job, SCALAR(small_shift(p)), p->room);
    dense_solver(job, &call);

    struct tridiagonal t = {p->request.in, p->request.method, dense_fetch(job, call.u),
                            dense_fetch(job, call.v), p->spread};
    struct matrix z = dense_host(job, type, n, wants_vectors(p) ? n : 0);
    struct eigen eigen = {unshifted(job, tridiagonal_solve(job, &t, z, reversed), small_shift(p)),
                          p->room};

    if (wants_vectors(p)) {
        struct range rest = {1, n};

        z = dense_upload(job, z);
        if (p->request.method != TRIDIAGONAL_DIVIDE && real == TYPE_D)
            z = orthogonalized(job, z);
        reflect(job, (struct reflectors){matrix_rows(p->room, rest), call.values}, false,
                matrix_rows(z, rest));
        (reversed ? dense_reverse : job_copy)(job, z, eigen.vectors);
    }
    if (!is_accurate(job, p, eigen))
        job_check(job, STATUS_INACCURATE);
    return eigen;
}

struct eigen eigen_decompose(struct job *job, struct eigen_request request, struct matrix a,
                             struct matrix room)
{
    struct problem p = {request, a, .room = room};

    examine(job, &p);
    return p.spread > GRADED_SPREAD ? by_reduction(job, &p) : by_syevd(job, &p);
}
