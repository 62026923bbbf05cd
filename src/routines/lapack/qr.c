/* geqrf, orgqr and ormqr, and their complex forms. */
#include "routines/lapack/qr.h"

#include "routines/blocked/blocked.h"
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

enum status qr_factor_decode(const struct args *in, struct call *call)
{
    struct matrix a = whole(in, ARG_A);

    call->operands[OPERAND_A] = operand_inout(a);
    cost_add_elimination(&call->cost, PHASE_QR, a);
    contract_needs(call, matrix_bytes(a), SOLVER_GEQRF, a);
    return contract_screen(call, (struct workspace){.work = (double)a.cols});
}

static void factor_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host = whole(in, ARG_A);
    struct matrix a = dense_upload(job, host);

    struct reflectors qr = qr_factor(job, a);
    dense_commit(job, a, host);
    dense_commit(job, qr.tau, contract_vector(in, ARG_TAU, in->type, qr.tau.rows));
    contract_succeed(job, in, (struct workspace){0});
}

static bool from_right(const struct args *in)
{
    return arg_flag(in, ARG_SIDE) == 'R';
}

/* All that orgqr and ormqr read of a. The rest may never have been set. */
static struct matrix reflectors(const struct args *in)
{
    struct matrix a =
        arg_matrix(in, ARG_A, arg_int(in, from_right(in) ? ARG_N : ARG_M), arg_int(in, ARG_K));

    return dense_strict(matrix_shaped(a, SHAPE_LOWER));
}

static struct matrix tau_of(const struct args *in)
{
    return contract_vector(in, ARG_TAU, in->type, arg_int(in, ARG_K));
}

static enum status form_decode(const struct args *in, struct call *call)
{
    struct matrix q = whole(in, ARG_A), v = reflectors(in);

    if (q.cols > q.rows || v.cols > q.cols)
        return STATUS_INVALID;
    call->operands[OPERAND_A] = (struct operand){v, q};
    cost_add_reflections(&call->cost, PHASE_FORM_Q, v, q.cols);
    contract_needs(call, matrix_bytes(q), SOLVER_NONE, q);
    return contract_screen(call, (struct workspace){.work = (double)q.cols});
}

void qr_form_host(struct job *job, struct matrix host_v, struct matrix host_tau,
                  struct matrix host_q)
{
    struct matrix q = dense_zero(job, host_q.type, host_q.rows, host_q.cols);
    struct matrix tau = check_upload(job, host_tau);

    job_upload(job, host_v, matrix_cols(q, dense_first(host_v.cols)));
    reflect_form(job, (struct reflectors){q, tau});
    check_finite(job, q);
    dense_commit(job, q, host_q);
}

static void form_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;

    qr_form_host(job, reflectors(in), tau_of(in), whole(in, ARG_A));
    contract_succeed(job, in, (struct workspace){0});
}

enum status qr_apply_decode(const struct args *in, struct call *call)
{
    struct matrix c = whole(in, ARG_C), v = reflectors(in);
    int64_t vectors = from_right(in) ? c.rows : c.cols;

    if (v.cols > v.rows)
        return STATUS_INVALID;
    call->operands[OPERAND_A].read = v;
    call->operands[OPERAND_C] = operand_inout(c);
    cost_add_reflections(&call->cost, PHASE_APPLY_Q, v, vectors);
    contract_needs(call, contract_whole_bytes(v) + matrix_bytes(c) * (from_right(in) ? 2 : 1),
                   SOLVER_NONE, c);
    return contract_screen(call, (struct workspace){.work = (double)vectors});
}

void qr_apply(struct job *job, const struct args *in, struct reflectors q)
{
    struct matrix host_c = whole(in, ARG_C), c = dense_upload(job, host_c);

    /* c Q is the adjoint of Q' c'. */
    struct matrix columns = from_right(in) ? dense_copy(job, matrix_adjoint(c)) : c;
    reflect(job, q, (arg_flag(in, ARG_TRANSA) != 'N') != from_right(in), columns);
    check_finite(job, columns);
    dense_commit(job, from_right(in) ? matrix_adjoint(columns) : c, host_c);
    contract_succeed(job, in, (struct workspace){0});
}

static void apply_run(struct job *job, const struct call *call)
{
    struct reflectors q = {.v = check_upload(job, reflectors(call->in))};

    q.tau = check_upload(job, tau_of(call->in));
    qr_apply(job, call->in, q);
}

/* The squared length of reflector j. */
static double length_squared(struct matrix v, int64_t j)
{
    return 1 +
           factor_squares(matrix_block(matrix_shaped(v, SHAPE_FULL), (struct range){j + 1, v.rows},
                                       (struct range){j, j + 1}));
}

static struct matrix given_tau(const struct args *in, struct matrix v)
{
    return contract_vector(in, ARG_TAU, v.type, min_int(v.rows, v.cols));
}

static struct factor given_q(const struct result *result, struct matrix tau)
{
    return (struct factor){FORM_REFLECTORS, matrix_shaped(result->a.before, SHAPE_FULL),
                           .extra = tau};
}

/* A bound on the norm of reflectors that a caller gives, which need not be unitary. Each has the
 * eigenvalues 1 and 1 - tau |v|^2. */
static double growth(struct factor q)
{
    double product = 1;

    for (int64_t j = 0; j < q.m.cols; j++) {
        struct scalar tau = matrix_load(q.extra, j, 0);
        double v = length_squared(q.m, j);

        product *= max_real(1, (1 - tau.re * v) * (1 - tau.re * v) + tau.im * v * tau.im * v);
    }
    return sqrt(product);
}

static bool is_reflected(const struct result *result, double scale, struct matrix c,
                         struct term product, int64_t order)
{
    return probe_normwise(
        &result->probe, scale,
        (struct identity){c.rows, c.cols, order, TERM(factor_plain(c)), {product}});
}

/* As a' = r' q', where a wrong element of r stays within one row. */
bool qr_factors_hold(const struct result *result, struct matrix tau)
{
    struct identity is =
        identity_adjoint(identity_qr(factor_plain(result->a.before), result->a.now, tau));

    return probe_normwise(&result->probe, probe_norm(&result->probe, is.left.factors[0]), is);
}

static bool factor_check(const struct result *result)
{
    return qr_factors_hold(result, given_tau(result->in, result->a.now));
}

bool qr_form_holds(const struct result *result, struct factor q)
{
    return is_reflected(result, growth(q), result->a.now, TERM(q), q.m.rows);
}

static bool form_check(const struct result *result)
{
    return qr_form_holds(result, given_q(result, given_tau(result->in, result->a.before)));
}

bool qr_product_holds(const struct result *result, struct matrix tau)
{
    struct factor c = factor_plain(result->c.before), q = given_q(result, tau);

    q.adjoint = arg_flag(result->in, ARG_TRANSA) != 'N';
    return is_reflected(result, growth(q) * probe_norm(&result->probe, c), result->c.now,
                        from_right(result->in) ? TERM(c, q) : TERM(q, c), q.m.rows);
}

static bool apply_check(const struct result *result)
{
    return qr_product_holds(result, given_tau(result->in, result->a.before));
}

struct scalar qr_unitary_tau(struct matrix v, int64_t j)
{
    return SCALAR(2 / length_squared(v, j));
}

static void example(const struct call *call)
{
    struct matrix v = call->operands[OPERAND_A].read;

    for (int64_t j = 0; j < v.cols; j++)
        matrix_store(given_tau(call->in, v), j, 0, qr_unitary_tau(v, j));
}

const struct routine qr_factor_routine = {qr_factor_decode,
                                          {&blocked_method, &job_method},
                                          factor_run,
                                          factor_check,
                                          .blocked = blocked_qr_factor};
const struct routine qr_form_routine = {
    form_decode, {&blocked_method, &job_method}, form_run,
    form_check,  .blocked = blocked_qr_form,     .example = example};
const struct routine qr_apply_routine = {
    qr_apply_decode, {&blocked_method, &job_method}, apply_run,
    apply_check,     .blocked = blocked_qr_apply,    .example = example};
