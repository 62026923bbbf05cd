/* R's dqrdc2 and dqrls. They leave R as geqrf does, tau in qraux, and each reflector times its tau.
 */
#include <math.h>
#include <stdlib.h>

#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/qr.h"
#include "routines/linpack/pivoting.h"
#include "routines/linpack/sides.h"

/* A tall design needs one, or two if columns move. In a wide one, each brings further columns into
 * the triangle. */
enum { MOST_GUESSES = 16 };

static struct matrix design(const struct args *in)
{
    return linpack_matrix(in, ARG_A, arg_int(in, ARG_N));
}

static double tolerance(const struct args *in)
{
    return arg_scalar(in, ARG_TOL, in->type).re;
}

static struct matrix top_of(struct matrix a)
{
    return matrix_rows(a, dense_first(min_int(a.rows, a.cols)));
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = design(in);

    call->operands[OPERAND_A] = operand_inout(a);
    /* Declared so that `verify` can put it back. An int moves as a float does. */
    call->operands[OPERAND_C] = operand_inout(contract_vector(in, ARG_JPVT, TYPE_S, a.cols));
    cost_add_elimination(&call->cost, PHASE_LINPACK_QR, a);
    contract_needs(call, matrix_bytes(a) + matrix_bytes(top_of(a)) + sides_decode(call),
                   SOLVER_GEQRF, a);
    return contract_screen(call, (struct workspace){0}) ?: linpack_unless_one_row(a);
}

/* jpvt holds labels that move with the columns. R counts them up from 1, and some packages from 0.
 */
static enum status glance(const struct call *call)
{
    const struct args *in = call->in;

    for (int64_t j = 1; j < arg_int(in, ARG_N); j++) {
        if (arg_int_at(in, ARG_JPVT, j) != arg_int(in, ARG_JPVT) + j)
            return STATUS_OPTION;
    }
    return tolerance(in) >= 0 ? sides_glance(call) : STATUS_OPTION;
}

static void upload_in_order(struct job *job, const struct pivoting *pivoting, struct matrix a)
{
    for (struct range places = {0}; job_ok(job) && places.end < a.cols;) {
        int64_t shift = pivoting->order[places.end] - places.end;

        places.begin = places.end;
        while (places.end < a.cols && pivoting->order[places.end] == places.end + shift)
            places.end++;
        job_upload(
            job, matrix_cols(pivoting->a, (struct range){places.begin + shift, places.end + shift}),
            matrix_cols(a, places));
    }

    /* A pivot of -0 would give LAPACK's reflector the other sign than LINPACK's. Adding 0 makes it
     * +0. A factor times a covariate is full of those. */
    struct matrix zeros = dense_zero(job, a.type, max_int(a.rows, a.cols), 1);
    job_blas(job, &(struct blas){BLAS_GEMM, .alpha = SCALAR(1), .beta = SCALAR(1),
                                 .a = matrix_rows(zeros, dense_first(a.rows)),
                                 .b = matrix_transpose(matrix_rows(zeros, dense_first(a.cols))),
                                 .c = a});
}

/* geqrf's results on the host. */
struct fetched {
    struct matrix r, tau;
};

static struct fetched factor_pivoted(struct job *job, struct pivoting *pivoting, struct matrix a)
{
    struct matrix top = top_of(a);
    struct fetched host = {dense_host(job, a.type, top.rows, top.cols),
                           dense_host(job, a.type, top.rows, 1)};
    bool is_confirmed = false;

    for (int guess = 0; guess < MOST_GUESSES && job_ok(job) && !is_confirmed; guess++) {
        int mark = job_mark(job);

        upload_in_order(job, pivoting, a);
        job_download_later(job, qr_factor(job, a).tau, host.tau);
        job_download(job, top, host.r);
        is_confirmed = pivoting_confirm(job, pivoting, host.r);
        job_release(job, mark);
    }
    /* At rank 0 R's routine leaves some results unset. */
    if (!is_confirmed || pivoting->front == 0)
        job_check(job, STATUS_INFO);
    return host;
}

/* A column that is zero below the diagonal gets no reflector from LAPACK. LINPACK gives it one,
 * which negates the row, unless the diagonal is zero too or the row is the last. Corrects tau, and
 * returns the rows' signs. */
static struct matrix follow_linpack(struct job *job, struct fetched host, int64_t reflectors)
{
    struct matrix signs = dense_host(job, host.r.type, host.r.rows, 1);

    for (int64_t j = 0; job_ok(job) && j < signs.rows; j++) {
        bool reflects = j < reflectors && matrix_load(host.r, j, j).re != 0;
        bool differs = reflects != (matrix_load(host.tau, j, 0).re != 0);

        matrix_store(signs, j, 0, SCALAR(differs ? -1 : 1));
        if (differs)
            matrix_store(host.tau, j, 0, SCALAR(reflects ? 2 : 0));
    }
    return signs;
}

static void write_vectors(const struct args *in, const struct pivoting *pivoting,
                          struct fetched host)
{
    struct matrix a = pivoting->a, qraux = contract_vector(in, ARG_QRAUX, a.type, a.cols);
    int64_t first_label = arg_int(in, ARG_JPVT), last_row = a.rows - 1;

    /* A column without a reflector is left with its running length, which is of the last row. */
    for (int64_t j = 0; j < a.cols; j++) {
        matrix_store(qraux, j, 0,
                     j < last_row ? matrix_load(host.tau, j, 0)
                                  : SCALAR(fabs(matrix_load(host.r, last_row, j).re)));
        arg_set_int_at(in, ARG_JPVT, j, first_label + pivoting->order[j]);
    }
    arg_set_int_at(in, ARG_RANK, 0, pivoting_rank(pivoting));
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix x = design(in), a = job_matrix(job, x.type, x.rows, x.cols);
    struct pivoting pivoting = pivoting_begin(job, x, tolerance(in));
    struct fetched host = factor_pivoted(job, &pivoting, a);

    if (!job_ok(job))
        return;

    struct range all = dense_first(linpack_reflectors(a, a.cols));
    struct range kept = dense_first(pivoting_rank(&pivoting));
    struct range used = dense_first(linpack_reflectors(a, kept.end));
    struct matrix r = dense_copy(job, top_of(a)), v = matrix_cols(a, all);

    dense_scale_rows(job, follow_linpack(job, host, all.end), r);
    sides_run(
        job, in,
        (struct reflectors){matrix_cols(a, used), matrix_rows(dense_upload(job, host.tau), used)},
        matrix_block(r, kept, kept));
    dense_scale_rows(job, host.tau, matrix_transpose(v));
    dense_commit(job, r, factors_upper(x));
    dense_commit(job, v, dense_strict(matrix_shaped(matrix_cols(x, all), SHAPE_LOWER)));
    if (job_ok(job))
        write_vectors(in, &pivoting, host);
}

/* The order of the labels as getrf's exchanges. False unless it is a permutation. */
static bool find_exchanges(const struct result *result, int32_t *exchanges)
{
    const int32_t *before = (const int32_t *)result->c.before.data;
    int64_t count = result->c.before.rows;

    for (int64_t j = 0; j < count; j++) {
        int64_t place = arg_int_at(result->in, ARG_JPVT, j) - before[0];

        /* An earlier exchange may have taken the column further back. */
        while (place >= 0 && place < j && exchanges[place] > place + 1)
            place = exchanges[place] - 1;
        if (place < j || place >= count)
            return false;
        exchanges[j] = (int32_t)place + 1;
    }
    return true;
}

/* As a' = p r' q', where a wrong element of r stays within one row. */
static bool is_factored(const struct result *result, const int32_t *exchanges)
{
    struct factor a = factor_plain(result->a.before), q = linpack_q(result->in, a.m.cols);
    struct factor p = {FORM_PIVOTS, matrix_make(a.m.type, a.m.data, a.m.cols, a.m.cols, 0),
                       .pivots = {exchanges, sizeof *exchanges}};
    struct factor r = factor_plain(factors_upper(result->a.now));

    return probe_normwise(&result->probe, probe_norm(&result->probe, a),
                          (struct identity){a.m.cols,
                                            a.m.rows,
                                            a.m.rows,
                                            TERM(factor_adjoint(a)),
                                            {TERM(p, factor_adjoint(r), factor_adjoint(q))}});
}

static bool check(const struct result *result)
{
    int32_t *exchanges = malloc((size_t)result->a.now.cols * sizeof *exchanges);
    bool holds = exchanges && find_exchanges(result, exchanges) && is_factored(result, exchanges);

    free(exchanges);
    return holds && sides_check(result, arg_int(result->in, ARG_RANK));
}

const struct routine linpack_decompose_routine = {
    decode, {&job_method}, run, check, .glance = glance};
