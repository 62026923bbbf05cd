/* geqp3. Half of LAPACK's work is a product with a vector at each step, just to find the next
 * pivot. But the pivots of A are those of the Cholesky factorization of A' A, which finds them in
 * O(n^2). Only the order is taken from there, and the factors are Householder's.
 *
 * A' A loses the digits of a column that has shrunk, as LAPACK's updates of the lengths do. So, as
 * there, a length counts until its square is below sqrt(eps) of what it was. Then the columns that
 * have been chosen are factored, and a new stage begins with what is left of the others. */
#include "routines/lapack/pivoted_qr.h"

#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/ldl.h"
#include "routines/lapack/qr.h"

/* The columns that are left, in their new order, and how many of them to factor now. */
struct stage {
    struct order order;
    int64_t count;
};

static struct stage marked_columns(struct job *job, const struct args *in, struct matrix a)
{
    struct stage stage = {order_make(job, a.cols, false), 0};

    for (int64_t j = 0; job_ok(job) && j < a.cols; j++) {
        if (arg_int_at(in, ARG_JPVT, j) != 0)
            order_swap(stage.order, j, stage.count++);
    }
    stage.count = min_int(stage.count, a.rows);
    return stage;
}

/* The first of these pivots that the errors in some later column's length could have decided. */
static int64_t end_of_trust(struct job *job, const struct ldl *ldl, struct matrix squares,
                            int64_t begin)
{
    int mark = job_mark(job);
    struct matrix pivots = dense_fetch(job, dense_diagonal(ldl->on.a));
    double share = sqrt(check_epsilon(squares.type)), largest = 0;
    int64_t end = ldl->done;

    for (int64_t j = squares.rows - 1; job_ok(job) && j >= begin; j--) {
        largest = max_real(largest, matrix_load(squares, ldl->order.at[j], 0).re);
        if (j < end && !(matrix_load(pivots, j, 0).re >= share * largest))
            end = j;
    }
    job_release(job, mark);
    return end;
}

static struct stage longest_columns(struct job *job, struct matrix rest)
{
    struct stage stage = {order_make(job, rest.cols, false), 0};
    int64_t most = min_int(rest.rows, rest.cols);
    int mark = job_mark(job);
    struct matrix gram = dense_product(job, matrix_adjoint(rest), rest);
    struct matrix squares = dense_fetch(job, dense_diagonal(gram));
    struct ldl ldl = ldl_begin(job, gram, true, false);

    ldl_pivot_on_diagonal(job, &ldl, squares, 0);
    for (bool goes_on = true; goes_on;) {
        goes_on = ldl_factor_panel(job, &ldl);
        stage.count = min_int(end_of_trust(job, &ldl, squares, stage.count), most);
        goes_on = goes_on && stage.count == ldl.done && stage.count < most;
    }
    for (int64_t j = 0; job_ok(job) && j < stage.count; j++)
        order_swap(stage.order, j, *matrix_word(ldl.pivots, j, PIVOT_SWAP));
    stage.count = stage.count ?: most; /* all are zero */
    job_release(job, mark);
    return stage;
}

/* Returns the number of columns that are then done. */
static int64_t factor_stage(struct job *job, const struct pivoted_qr *qr, int64_t done,
                            struct stage stage)
{
    struct matrix a = qr->q.v, open = matrix_cols(a, (struct range){done, a.cols});
    struct range rows = {done, a.rows}, chosen = {done, done + stage.count};
    int mark = job_mark(job);

    if (stage.count == 0 || !job_ok(job))
        return done;
    job_copy(job, order_gather(job, open, ORDER_SAME, stage.order), open);
    job_release(job, mark);
    for (int64_t j = 0; j < open.cols; j++)
        stage.order.at[j] = qr->order.at[done + stage.order.at[j]];
    memcpy(qr->order.at + done, stage.order.at, (size_t)open.cols * sizeof *stage.order.at);

    struct reflectors q = qr_factor(job, matrix_block(a, rows, chosen));
    job_copy(job, q.tau, matrix_rows(qr->q.tau, chosen));
    if (chosen.end < a.cols)
        reflect(job, q, true, matrix_block(a, rows, (struct range){chosen.end, a.cols}));
    return chosen.end;
}

/* A column that was passed over wrongly has its turn later, and is then longer than those before.
 */
static void check_descent(struct job *job, struct matrix a, int64_t first)
{
    struct matrix diagonal = check_diagonal(job, a);
    double slack = 1 + 16 * sqrt(check_epsilon(a.type)), least = INFINITY;

    for (int64_t j = first; job_ok(job) && j < diagonal.rows; j++) {
        double size = scalar_size(matrix_load(diagonal, j, 0));

        if (size > slack * least)
            job_check(job, STATUS_INACCURATE);
        least = min_real(least, size);
    }
}

struct pivoted_qr pivoted_qr_factor(struct job *job, const struct args *in, struct matrix a)
{
    struct pivoted_qr qr = {{a, job_matrix(job, a.type, min_int(a.rows, a.cols), 1)},
                            order_make(job, a.cols, false)};
    int mark = job_mark(job);

    check_moderate(job, a);

    int64_t marked = factor_stage(job, &qr, 0, marked_columns(job, in, a));
    for (int64_t done = marked; job_ok(job) && done < qr.q.tau.rows; job_release(job, mark)) {
        struct matrix rest =
            matrix_block(a, (struct range){done, a.rows}, (struct range){done, a.cols});

        done = factor_stage(job, &qr, done, longest_columns(job, rest));
    }
    check_descent(job, a, marked);
    return qr;
}

enum status pivoted_qr_declare(struct call *call, struct matrix a)
{
    struct matrix gram = matrix_make(a.type, NULL, a.cols, a.cols, a.cols);

    call->operands[OPERAND_A] = operand_inout(a);
    /* The marks are overwritten too. They count as numbers that are as wide. */
    call->operands[OPERAND_C] = operand_inout(
        contract_vector(call->in, ARG_JPVT, call->in->int_bytes == 8 ? TYPE_D : TYPE_S, a.cols));
    cost_add_elimination(&call->cost, PHASE_PIVOTED_QR, a);
    cost_add_detour(&call->cost, PHASE_GRAM, matrix_elements(gram) * (double)a.rows, a.cols, a.cols,
                    min_int(a.rows, a.cols));
    contract_needs(call, matrix_bytes(a) + max_real(matrix_bytes(a), matrix_bytes(gram)),
                   SOLVER_GEQRF, a);
    return ldl_unless_huge(a.cols);
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = arg_matrix(in, ARG_A, arg_int(in, ARG_M), arg_int(in, ARG_N));
    enum status status = pivoted_qr_declare(call, a);
    double least = (type_is_complex(a.type) ? 1 : 3) * (double)a.cols + 1;

    return contract_screen(call, (struct workspace){.work = least}) ?: status;
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host = call->operands[OPERAND_A].read;
    struct pivoted_qr qr = pivoted_qr_factor(job, in, dense_upload(job, host));

    dense_commit(job, qr.q.v, host);
    dense_commit(job, qr.q.tau, contract_vector(in, ARG_TAU, in->type, qr.q.tau.rows));
    order_write(job, qr.order, in);
    contract_succeed(job, in, (struct workspace){0});
}

static bool check(const struct result *result)
{
    struct factor a = factor_plain(result->a.before);
    struct matrix tau = contract_vector(result->in, ARG_TAU, a.m.type, min_int(a.m.rows, a.m.cols));
    struct identity is = identity_qr(a, result->a.now, tau);

    is.left = TERM(a, order_factor(result->in, a.m));
    return order_is_valid(result) &&
           probe_normwise(&result->probe, probe_norm(&result->probe, a), identity_adjoint(is));
}

void pivoted_qr_example(const struct call *call)
{
    for (int64_t j = 0; j < arg_int(call->in, ARG_N); j++)
        arg_set_int_at(call->in, ARG_JPVT, j, 0);
}

const struct routine pivoted_qr_routine = {
    decode, {&job_method}, run, check, .example = pivoted_qr_example};
