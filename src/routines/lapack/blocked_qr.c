/* geqrt and gemqrt. They are geqrf and ormqr with a triangle T for each block of nb reflectors, on
 * whose diagonal lies tau. */
#include <stdlib.h>

#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/qr.h"

static struct matrix triangles_of(const struct args *in)
{
    int64_t k = arg_int_or(in, ARG_K, min_int(arg_int(in, ARG_M), arg_int(in, ARG_N)));

    return arg_matrix(in, ARG_T, arg_int(in, ARG_NB), k);
}

static bool is_valid(struct matrix t)
{
    return t.rows >= 1 && (t.rows <= t.cols || t.cols == 0);
}

static enum status factor_decode(const struct args *in, struct call *call)
{
    call->operands[OPERAND_B].written = triangles_of(in);
    return is_valid(triangles_of(in)) ? qr_factor_decode(in, call) : STATUS_INVALID;
}

static void factor_run(struct job *job, const struct call *call)
{
    struct matrix host = call->operands[OPERAND_A].read, host_t = triangles_of(call->in);
    struct reflectors q = qr_factor(job, dense_upload(job, host));
    struct matrix t = reflect_triangles(job, q, host_t.rows);

    check_finite(job, t);
    dense_commit(job, q.v, host);
    dense_commit(job, t, host_t);
    contract_succeed(job, call->in, (struct workspace){0});
}

static enum status apply_decode(const struct args *in, struct call *call)
{
    call->operands[OPERAND_B].read = triangles_of(in);
    return is_valid(triangles_of(in)) ? qr_apply_decode(in, call) : STATUS_INVALID;
}

static struct matrix read_tau(struct matrix t, void *room)
{
    struct matrix tau = matrix_make(t.type, room, t.cols, 1, t.cols);

    for (int64_t j = 0; room && j < t.cols; j++)
        matrix_store(tau, j, 0, matrix_load(t, j % t.rows, j));
    return tau;
}

/* The card makes its own, wider blocks from tau. That is the same only if T belongs to V. */
static void check_triangles(struct job *job, struct reflectors q, struct matrix given)
{
    int mark = job_mark(job);
    struct matrix own = dense_fetch(job, reflect_triangles(job, q, given.rows));

    for (int64_t j = 0; job_ok(job) && j < given.cols; j++) {
        for (int64_t i = 0; i < j % given.rows; i++) {
            struct scalar error = scalar_minus(matrix_load(given, i, j), matrix_load(own, i, j));

            if (!(scalar_size(error) <= check_tolerance(q.v)))
                job_check(job, isfinite(scalar_size(error)) ? STATUS_OPTION : STATUS_RANGE);
        }
    }
    job_release(job, mark);
}

static void apply_run(struct job *job, const struct call *call)
{
    struct matrix t = triangles_of(call->in);
    struct reflectors q = {.v = check_upload(job, call->operands[OPERAND_A].read)};

    q.tau = check_upload(job, read_tau(t, job_host_memory(job, t.cols * type_bytes(t.type))));
    check_triangles(job, q, t);
    qr_apply(job, call->in, q);
}

static bool holds_with_tau(const struct result *result,
                           bool (*holds)(const struct result *, struct matrix))
{
    struct matrix t = result->b.now;
    void *room = malloc((size_t)(t.cols * type_bytes(t.type)));
    bool is_right = room && holds(result, read_tau(t, room));

    free(room);
    return is_right;
}

/* I - V T V' is unitary if T V' V T' = T + T', and only one T with that diagonal makes it so. */
static bool triangles_hold(const struct result *result)
{
    struct matrix a = result->a.now, all = result->b.now;
    bool holds = true;

    for (int64_t first = 0; holds && first < all.cols; first += all.rows) {
        struct range cols = range_from(dense_first(all.cols), first, all.rows);
        int64_t n = range_size(cols);
        struct factor t =
            factor_plain(matrix_shaped(matrix_block(all, dense_first(n), cols), SHAPE_UPPER));
        struct factor v =
            factor_of(FORM_UNIT, matrix_shaped(matrix_block(a, (struct range){first, a.rows}, cols),
                                               SHAPE_LOWER));

        holds = probe_normwise(&result->probe, 4 * sqrt((double)n),
                               (struct identity){n,
                                                 n,
                                                 a.rows,
                                                 TERM(t, factor_adjoint(v), v, factor_adjoint(t)),
                                                 {TERM(t), TERM(factor_adjoint(t))}});
    }
    return holds;
}

static bool factor_check(const struct result *result)
{
    return holds_with_tau(result, qr_factors_hold) && triangles_hold(result);
}

static bool apply_check(const struct result *result)
{
    return holds_with_tau(result, qr_product_holds);
}

/* The reflectors of a block share no row, so its T is diagonal. */
static void example(const struct call *call)
{
    struct matrix v = call->operands[OPERAND_A].read, t = triangles_of(call->in);

    for (int64_t j = 0; j < v.cols; j++) {
        for (int64_t i = j + 1; i < v.rows; i++) {
            if ((i - j) % t.rows != 0)
                matrix_store(v, i, j, SCALAR(0));
        }
        for (int64_t i = 0; i < t.rows; i++)
            matrix_store(t, i, j, i == j % t.rows ? qr_unitary_tau(v, j) : SCALAR(0));
    }
}

const struct routine blocked_qr_routine = {
    factor_decode, {&job_method}, factor_run, .check = factor_check};
const struct routine blocked_qr_apply_routine = {
    apply_decode, {&job_method}, apply_run, apply_check, .example = example};
