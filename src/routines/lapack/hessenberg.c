/* gehrd and orghr, and the complex unghr. */
#include "cuda/cuda.h"
#include "cuda/elementwise/task.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/order.h"
#include "routines/lapack/qr.h"
#include "routines/lapack/residual.h"

enum { PANEL_COLS = 32 };

/* The columns that have reflectors. Those act on the rows that are one further down. */
static struct range reduced_cols(const struct args *in)
{
    return (struct range){arg_int(in, ARG_ILO) - 1, arg_int(in, ARG_IHI) - 1};
}

static struct range one_further(struct range range)
{
    return (struct range){range.begin + 1, range.end + 1};
}

static struct factor q_of(const struct args *in, struct matrix a, struct matrix tau)
{
    struct range cols = reduced_cols(in);

    return (struct factor){FORM_REFLECTORS,
                           matrix_block(matrix_shaped(a, SHAPE_FULL), one_further(cols), cols),
                           matrix_rows(tau, cols), .offset = cols.begin + 1};
}

static struct matrix host_tau(const struct args *in)
{
    return contract_vector(in, ARG_TAU, in->type, arg_int(in, ARG_N) - 1);
}

/* a Q = Q H */
static struct identity similarity(struct matrix a, struct factor q, struct matrix h)
{
    return (struct identity){
        a.rows, a.rows, 2 * a.rows, TERM(factor_plain(a), q), {TERM(q, factor_plain(h))}};
}

static bool is_valid(const struct args *in)
{
    int64_t n = arg_int(in, ARG_N), low = arg_int(in, ARG_ILO), high = arg_int(in, ARG_IHI);

    return low >= 1 && low <= max_int(n, 1) && high >= min_int(low, n) && high <= n;
}

static enum status screen(const struct call *call, int64_t least)
{
    return contract_screen(call, (struct workspace){.work = (double)least})
               ?: range_size(reduced_cols(call->in)) == 0 ? STATUS_EMPTY
                                                          : STATUS_OK;
}

static enum status reduce_decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A);

    if (!is_valid(in))
        return STATUS_INVALID;
    call->operands[OPERAND_A] = operand_inout(a);
    cost_add_square(&call->cost, PHASE_HESSENBERG, 5.0 / 3, range_size(reduced_cols(in)));
    contract_needs(call, 3 * matrix_bytes(a), SOLVER_NONE, a);
    return screen(call, a.rows);
}

/* y = alpha a x + beta y, for a beta of 0 or 1. cuBLAS leaves y alone if the sum is empty. */
static void multiply(struct job *job, double alpha, struct matrix a, struct matrix x, double beta,
                     struct matrix y)
{
    struct blas call = {BLAS_GEMM, .alpha = SCALAR(alpha), .beta = SCALAR(beta), .a = a, .b = x,
                        .c = y};

    if (matrix_is_empty(a) && beta == 0)
        job_zero(job, y);
    else if (!matrix_is_empty(a) && job_ok(job))
        job_check(job, cuda_blas_run_level2(job->blas, &call));
}

/* `rows` are those that the panel's reflectors act on. */
static void reduce_column(struct job *job, const struct hessenberg_task *on, struct range rows)
{
    struct range own = {on->col, on->col + 1}, earlier = dense_first(on->count);
    struct range below = {on->col + 2, rows.end}, panel = {on->col - on->count, own.end};
    struct matrix b = matrix_block(on->a, rows, own), x = matrix_block(on->a, below, own);
    struct matrix w = matrix_rows(on->vx, earlier);

    multiply(job, 1, matrix_adjoint(matrix_block(on->z, rows, earlier)), b, 0, w);
    multiply(job, -1, matrix_block(on->v, rows, earlier), w, 1, b);
    multiply(job, 1, matrix_adjoint(matrix_block(on->a, below, panel)), x, 0,
             matrix_rows(on->vx, dense_first(on->count + 1)));
    multiply(job, 1, matrix_block(on->a, dense_first(rows.end), below), x, 0, on->ax);
    job_task(job, &(struct task){TASK_HESSENBERG, rows.end, 1, on->is_lost, .hessenberg = *on});
}

static void reduce_panel(struct job *job, struct hessenberg_task on, struct range cols)
{
    int mark = job_mark(job);
    struct range rows = {cols.begin + 1, on.v.rows}, all = dense_first(range_size(cols));
    struct range beyond = {cols.end + 1, rows.end};
    struct matrix rest = matrix_block(on.a, rows, (struct range){cols.end, on.a.cols});

    for (on.col = cols.begin, on.count = 0; job_ok(job) && on.col < cols.end; on.col++, on.count++)
        reduce_column(job, &on, rows);
    dense_subtract_product(job, matrix_cols(on.y, all),
                           matrix_adjoint(matrix_block(on.v, beyond, all)),
                           matrix_block(on.a, dense_first(rows.end), beyond));
    dense_subtract_product(job, matrix_block(on.v, rows, all),
                           dense_product(job, matrix_adjoint(matrix_block(on.z, rows, all)), rest),
                           rest);
    job_release(job, mark);
}

/* Returns tau. */
static struct matrix reduce(struct job *job, struct matrix a, struct range cols)
{
    int64_t rows = cols.end + 1;
    struct hessenberg_task on = {a, .tau = dense_zero(job, a.type, a.rows - 1, 1)};
    struct matrix core = matrix_block(a, one_further(cols), cols);

    on.v = job_matrix(job, a.type, rows, PANEL_COLS);
    on.z = job_matrix(job, a.type, rows, PANEL_COLS);
    on.y = job_matrix(job, a.type, rows, PANEL_COLS);
    on.ax = job_matrix(job, a.type, rows, 1);
    on.vx = job_matrix(job, a.type, PANEL_COLS, 1);
    on.beta = job_matrix(job, a.type, rows, 1);
    on.is_lost = check_make_flag(job);
    for (int64_t first = cols.begin; job_ok(job) && first < cols.end; first += PANEL_COLS)
        reduce_panel(job, on, range_from(cols, first, PANEL_COLS));
    dense_copy_vector(job, matrix_rows(on.beta, cols), dense_diagonal(core));
    check_diagonal(job, core); /* the lengths that made the reflectors, from their squares */
    check_flag(job, on.is_lost, STATUS_RANGE);
    return on.tau;
}

static void reduce_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host = contract_square(in, ARG_A), before = dense_upload(job, host);

    check_moderate(job, before);

    struct matrix a = dense_copy(job, before), tau = reduce(job, a, reduced_cols(in));
    struct matrix h = order_gather(job, dense_hessenberg(a), ORDER_SAME, ORDER_SAME);
    residual_check(job,
                   residual_of(job, similarity(before, q_of(in, a, tau), h),
                               residual_probes(job, a.type, a.rows), 0),
                   check_tolerance(a));
    dense_commit(job, a, host);
    dense_commit(job, tau, host_tau(in));
    contract_succeed(job, in, (struct workspace){0});
}

static bool reduce_check(const struct result *result)
{
    struct factor q = q_of(result->in, result->a.now, host_tau(result->in));

    return probe_normwise(&result->probe,
                          probe_norm(&result->probe, factor_plain(result->a.before)),
                          similarity(result->a.before, q, dense_hessenberg(result->a.now)));
}

static enum status form_decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A), below = matrix_shaped(a, SHAPE_LOWER);

    if (!is_valid(in))
        return STATUS_INVALID;

    struct matrix v = q_of(in, a, host_tau(in)).m;
    call->operands[OPERAND_A] = (struct operand){dense_strict(dense_strict(below)), a};
    cost_add_reflections(&call->cost, PHASE_FORM_Q, v, v.cols);
    contract_needs(call, matrix_bytes(a), SOLVER_NONE, a);
    return screen(call, v.cols);
}

static void form_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host = contract_square(in, ARG_A);
    struct factor given = q_of(in, host, host_tau(in));
    struct range rows = one_further(reduced_cols(in));
    struct matrix q = dense_identity(job, host.type, host.rows, host.rows);
    struct reflectors core = {matrix_block(q, rows, rows), check_upload(job, given.extra)};

    job_upload(job, dense_strict(matrix_shaped(given.m, SHAPE_LOWER)), core.v);
    reflect_form(job, core);
    check_finite(job, q);
    dense_commit(job, q, host);
    contract_succeed(job, in, (struct workspace){0});
}

static bool form_check(const struct result *result)
{
    return qr_form_holds(result, q_of(result->in, result->a.before, host_tau(result->in)));
}

static void example(const struct call *call)
{
    struct factor q = q_of(call->in, call->operands[OPERAND_A].written, host_tau(call->in));

    for (int64_t j = 0; j < q.m.cols; j++)
        matrix_store(q.extra, j, 0, qr_unitary_tau(q.m, j));
}

/* Within gees, the last bits of H decide the order of the eigenvalues. */
const struct routine hessenberg_routine = {
    reduce_decode, {&job_method}, reduce_run, reduce_check, .not_within_lapack = true};
const struct routine hessenberg_form_routine = {
    form_decode, {&job_method}, form_run, form_check, .example = example};
