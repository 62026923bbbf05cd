/* gecon and pocon. Octave, R and SciPy call them after every factorization, and on the CPU their
 * serial solves take ten times as long as the GPU's factorization did. */
#include <math.h>
#include <string.h>

#include "routines/lapack/check.h"
#include "routines/lapack/cholesky.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"

enum { MAX_ROUNDS = 5, TYPICAL_SOLVES = 5 };

/* The matrix whose 1-norm is wanted, as its factors, and a vector on each side of the link. */
struct inverse {
    struct job *job;
    struct matrix factors, host, device;
    struct matrix witness; /* on the host: the product whose norm is the estimate */
    bool of_adjoint;
};

static double magnitude(struct scalar value)
{
    return sqrt(scalar_square(value));
}

/* Multiplies the host vector by the inverse or its adjoint, and returns the product's 1-norm. */
static double apply(const struct inverse *inverse, bool adjoint)
{
    struct job *job = inverse->job;
    double sum = 0;

    job_upload(job, inverse->host, inverse->device);
    if (inverse->factors.shape != SHAPE_FULL) {
        cholesky_solve(job, dense_lower(inverse->factors), inverse->device);
    } else {
        adjoint ^= inverse->of_adjoint;
        for (int turn = 0; turn < 2; turn++) {
            bool is_l = turn == adjoint;
            struct matrix t = matrix_shaped(inverse->factors, is_l ? SHAPE_LOWER : SHAPE_UPPER);

            job_blas(job,
                     &(struct blas){BLAS_TRSM, is_l, .alpha = SCALAR(1),
                                    .a = adjoint ? matrix_adjoint(t) : t, .c = inverse->device});
        }
    }
    job_download(job, inverse->device, inverse->host);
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

static double given_norm(const struct args *in)
{
    return arg_scalar(in, ARG_ANORM, type_real(in->type)).re;
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A);

    call->operands[OPERAND_A].read = a;
    cost_add(&call->cost, PHASE_CONDITION, TYPICAL_SOLVES * (double)a.rows * (double)a.rows, a.rows,
             1, a.rows);
    contract_needs(call, contract_whole_bytes(a), SOLVER_NONE, a);
    if (given_norm(in) < 0)
        return STATUS_INVALID;
    return contract_screen(call, (struct workspace){0})
               ?: given_norm(in) == 0 || !isfinite(given_norm(in)) ? STATUS_RANGE
                                                                   : STATUS_OK;
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    int64_t n = arg_int(in, ARG_N);
    struct inverse inverse = {.job = job, .of_adjoint = arg_flag(in, ARG_NORM) == 'I'};

    inverse.factors = check_upload(job, contract_square(in, ARG_A));
    inverse.host = dense_host(job, in->type, n, 1);
    inverse.witness = dense_host(job, in->type, n, 1);
    inverse.device = job_matrix(job, in->type, n, 1);
    check_regular(job, inverse.factors);
    if (!job_ok(job))
        return;

    double estimate = estimate_norm(&inverse);
    if (!job_ok(job))
        return;
    scalar_store(type_real(in->type), SCALAR(1 / estimate / given_norm(in)),
                 arg_pointer(in, ARG_RCOND));

    /* LAPACK leaves this in work(n + 1 : 2 n), and its own latdf reads it from there. */
    int64_t bytes = matrix_packed_bytes(inverse.witness);
    memcpy((char *)arg_pointer(in, ARG_WORK) + bytes, inverse.witness.data, (size_t)bytes);
    contract_succeed(job, in, (struct workspace){0});
}

/* An estimate satisfies no identity. */
const struct routine condition_routine = {decode, {&job_method}, run, .small_order = 680};
