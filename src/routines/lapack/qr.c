/* geqrf, orgqr and ormqr, and their complex forms. */
#include "routines/lapack/qr.h"

#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/residual.h"

struct reflectors qr_factor(struct job *job, struct matrix a)
{
    struct reflectors qr = {a, job_matrix(job, a.type, min_int(a.rows, a.cols), 1)};
    int mark = job_mark(job);
    struct matrix probes = residual_probes(job, a.type, a.cols);
    struct factor before = residual_image(job, factor_plain(a), probes);

    check_finite(job, before.extra);

    const int *info =
        dense_start_solver(job, &(struct solver_call){SOLVER_GEQRF, .a = a, .values = qr.tau});
    double residual = residual_of(job, identity_qr(before, a, qr.tau), probes, 0);
    if (job_ok(job) && *info != 0)
        job_check(job, STATUS_INFO);
    /* R's diagonal holds the norms that made the reflectors. LAPACK rescales an unsafe one. */
    check_diagonal(job, a);
    residual_check(job, residual, check_tolerance(a));
    job_release(job, mark);
    return qr;
}

struct reflectors qr_reduce(struct job *job, struct matrix a)
{
    return a.rows == a.cols ? (struct reflectors){.v = a} : qr_factor(job, a);
}

struct matrix qr_square(struct job *job, struct reflectors qr)
{
    if (matrix_is_empty(qr.tau))
        return qr.v;

    /* cuBLAS cannot copy a triangle, but a product with the identity is exact. */
    struct matrix r = dense_identity(job, qr.v.type, qr.v.cols, qr.v.cols);
    dense_multiply(job, factors_upper(qr.v), r);
    return r;
}

static struct matrix whole(const struct args *in, enum arg_name name)
{
    return arg_matrix(in, name, arg_int(in, ARG_M), arg_int(in, ARG_N));
}

static enum status factor_decode(const struct args *in, struct call *call)
{
    struct matrix a = whole(in, ARG_A);
    enum status status =
        contract_screen(in, matrix_valid(a), (struct workspace){.work = (double)a.cols});

    if (status != STATUS_OK)
        return status;
    cost_start(&call->cost, matrix_bytes(a), matrix_bytes(a));
    cost_add(&call->cost, PHASE_QR, a.type, 2 * cost_elimination(a));
    contract_needs(call, matrix_bytes(a), SOLVER_GEQRF, a);
    return STATUS_OK;
}

static void factor_run(struct job *job, const struct args *in)
{
    struct matrix host = whole(in, ARG_A);
    struct matrix a = dense_upload(job, host);

    job_keep(job, host);

    struct reflectors qr = qr_factor(job, a);
    dense_commit(job, a, host);
    dense_commit(job, qr.tau, contract_vector(in, ARG_TAU, in->type, qr.tau.rows));
    contract_succeed(job, in, (struct workspace){0});
}

static bool from_right(const struct args *in)
{
    return arg_has(in, ARG_SIDE) && arg_flag(in, ARG_SIDE) == 'R';
}

/* All that orgqr and ormqr read of a. The rest may never have been set. */
static struct matrix reflectors(const struct args *in)
{
    struct matrix a =
        arg_matrix(in, ARG_A, arg_int(in, from_right(in) ? ARG_N : ARG_M), arg_int(in, ARG_K));

    return dense_strict(matrix_shaped(a, SHAPE_LOWER));
}

static struct matrix upload_tau(struct job *job, const struct args *in)
{
    return dense_upload_finite(job, contract_vector(in, ARG_TAU, in->type, arg_int(in, ARG_K)));
}

static enum status form_decode(const struct args *in, struct call *call)
{
    struct matrix q = whole(in, ARG_A);
    struct matrix v = reflectors(in);
    bool valid = matrix_valid(q) && q.cols <= q.rows && v.cols >= 0 && v.cols <= q.cols;
    enum status status = contract_screen(in, valid, (struct workspace){.work = (double)q.cols});

    if (status != STATUS_OK)
        return status;
    cost_start(&call->cost, matrix_bytes(v), matrix_bytes(q));
    /* Each reflector skips the columns before its own. */
    cost_add_reflections(&call->cost, PHASE_FORM_Q, v, q.cols - v.cols / 2);
    contract_needs(call, matrix_bytes(q), SOLVER_NONE, q);
    return STATUS_OK;
}

static void form_run(struct job *job, const struct args *in)
{
    struct matrix host_q = whole(in, ARG_A);
    struct matrix host_v = reflectors(in);
    struct matrix q = dense_zero(job, in->type, host_q.rows, host_q.cols);
    struct matrix tau = upload_tau(job, in);

    job_upload(job, host_v, matrix_cols(q, dense_first(host_v.cols)));
    job_keep(job, host_v);
    reflect_form(job, (struct reflectors){q, tau});
    check_finite(job, q);
    dense_commit(job, q, host_q);
    contract_succeed(job, in, (struct workspace){0});
}

static enum status apply_decode(const struct args *in, struct call *call)
{
    struct matrix c = whole(in, ARG_C);
    struct matrix v = reflectors(in);
    int64_t vectors = from_right(in) ? c.rows : c.cols;
    bool valid = arg_flag_in(in, ARG_SIDE, "LR") && contract_plain_or_adjoint(in) &&
                 matrix_valid(c) && matrix_valid(v) && v.cols <= v.rows;
    enum status status = contract_screen(in, valid, (struct workspace){.work = (double)vectors});

    if (status != STATUS_OK)
        return status;
    cost_start(&call->cost, matrix_bytes(v) + matrix_bytes(c), matrix_bytes(c));
    cost_add_reflections(&call->cost, PHASE_APPLY_Q, v, vectors);
    contract_needs(call, contract_whole_bytes(v) + matrix_bytes(c) * (from_right(in) ? 2 : 1),
                   SOLVER_NONE, c);
    return STATUS_OK;
}

static void apply_run(struct job *job, const struct args *in)
{
    struct matrix host_c = whole(in, ARG_C);
    struct reflectors q = {.v = dense_upload_finite(job, reflectors(in))};
    struct matrix c = dense_upload(job, host_c);

    q.tau = upload_tau(job, in);
    job_keep(job, host_c);

    /* c Q is the adjoint of Q' c'. */
    struct matrix columns = from_right(in) ? dense_copy(job, matrix_adjoint(c)) : c;
    reflect(job, q, (arg_flag(in, ARG_TRANSA) != 'N') != from_right(in), columns);
    check_finite(job, columns);
    dense_commit(job, from_right(in) ? matrix_adjoint(columns) : c, host_c);
    contract_succeed(job, in, (struct workspace){0});
}

const struct family qr_factor_family = {factor_decode, .run = factor_run};
const struct family qr_form_family = {form_decode, .run = form_run};
const struct family qr_apply_family = {apply_decode, .run = apply_run};
