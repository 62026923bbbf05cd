#include "routines/lapack/inverse_norm.h"

#include <math.h>
#include <string.h>

#include "routines/lapack/check.h"
#include "routines/lapack/dense.h"

enum { MAX_ROUNDS = 5 };

struct inverse {
    struct job *job;
    inverse_solver *solve;
    const void *factors;
    struct matrix host, witness;
};

static double magnitude(struct scalar value)
{
    return sqrt(scalar_square(value));
}

/* Multiplies the host vector by the inverse or its adjoint, and returns the product's 1-norm. */
static double apply(const struct inverse *inverse, bool adjoint)
{
    struct job *job = inverse->job;
    int mark = job_mark(job);
    double sum = 0;

    job_download(job,
                 inverse->solve(job, inverse->factors, adjoint, dense_upload(job, inverse->host)),
                 inverse->host);
    job_release(job, mark);
    for (int64_t i = 0; job_ok(job) && i < inverse->host.rows; i++)
        sum += magnitude(matrix_load(inverse->host, i, 0));
    check_size(job, inverse->host.type, sum); /* further out, LAPACK scales as it solves */
    return sum;
}

static void note_witness(const struct inverse *inverse)
{
    memcpy(inverse->witness.data, inverse->host.data, (size_t)matrix_packed_bytes(inverse->host));
}

/* Turns the host vector into the norm's gradient. Returns the place of its largest element, which
 * is `current` if that is as large as any. */
static int64_t steepest_column(const struct inverse *inverse, int64_t current)
{
    struct matrix x = inverse->host;

    for (int64_t i = 0; i < x.rows; i++) {
        struct scalar value = matrix_load(x, i, 0);
        double size = magnitude(value);

        matrix_store(x, i, 0,
                     size > 0 ? (struct scalar){value.re / size, value.im / size} : SCALAR(1));
    }
    apply(inverse, true);
    for (int64_t i = 0; i < x.rows; i++) {
        if (magnitude(matrix_load(x, i, 0)) > magnitude(matrix_load(x, current, 0)))
            current = i;
    }
    return current;
}

/* Hager's ascent over the columns, with Higham's alternating vector as a safeguard: LAPACK's own
 * method, so that the estimates agree. */
static double estimate_norm(const struct inverse *inverse)
{
    struct matrix x = inverse->host;
    double n = (double)x.rows;

    for (int64_t i = 0; i < x.rows; i++)
        matrix_store(x, i, 0, SCALAR(1 / n));

    double estimate = apply(inverse, false);
    int64_t column = -1;
    for (int round = 1; round < MAX_ROUNDS; round++) {
        int64_t next = steepest_column(inverse, max_int(column, 0));
        double before = estimate;

        if (next == column)
            break;
        column = next;
        for (int64_t i = 0; i < x.rows; i++)
            matrix_store(x, i, 0, SCALAR(i == column));
        estimate = apply(inverse, false);
        note_witness(inverse);
        if (estimate <= before)
            break;
    }
    for (int64_t i = 0; i < x.rows; i++)
        matrix_store(x, i, 0, SCALAR((i % 2 ? -1 : 1) * (1 + (double)i / max_real(n - 1, 1))));

    double alternating = apply(inverse, false) * 2 / (3 * n);
    if (alternating > estimate)
        note_witness(inverse);
    return max_real(estimate, alternating);
}

double inverse_norm(struct job *job, inverse_solver *solve, const void *factors,
                    struct matrix witness)
{
    struct inverse inverse = {job, solve, factors, dense_host(job, witness.type, witness.rows, 1),
                              witness};

    return job_ok(job) ? estimate_norm(&inverse) : 0;
}
