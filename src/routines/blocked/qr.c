/* geqrf, orgqr, ormqr and gels. A card holds a panel while reflectors pass by. These updates are
 * jobs and no plans, since `reflect` must look at each block of reflectors before it applies it. */
#include "routines/lapack/qr.h"

#include <string.h>

#include "routines/blocked/blocked.h"
#include "routines/blocked/solve.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/verify/factor.h"

/* Reflectors in the caller's memory, and the part of its workspace that the CPU's steps may use.
 * If `a` is the adjoint of what is stored, they are those of gelqf, whose Q is the adjoint of this.
 */
struct qr {
    struct steps *steps;
    struct matrix a, tau;
    char *work;
    int64_t lwork;
};

static struct qr qr_of(struct steps *steps, struct matrix a, int64_t count)
{
    const struct args *in = steps->in;

    return (struct qr){steps, matrix_shaped(a, SHAPE_FULL),
                       contract_vector(in, ARG_TAU, a.type, count), arg_pointer(in, ARG_WORK),
                       arg_int(in, ARG_LWORK)};
}

/* These columns, from their diagonal down. */
static struct matrix panel_of(struct matrix a, struct range cols)
{
    return matrix_block(a, (struct range){cols.begin, a.rows}, cols);
}

static struct matrix below_diagonal(struct matrix a)
{
    return dense_strict(matrix_shaped(a, SHAPE_LOWER));
}

/* What `reflect` takes for so many reflectors at a time, beside them and the columns. */
static double reflect_bytes(struct matrix columns, int64_t count)
{
    int64_t width = min_int(count, REFLECT_WIDTH);

    return (double)(width * (2 * columns.rows + 2 * width + columns.cols) *
                    type_bytes(columns.type)) +
           steps_check_bytes(columns);
}

/* A storage view on the card with the elements of `host`, and the way back. */
static struct matrix upload(struct job *job, struct matrix host)
{
    struct matrix stored = dense_upload(job, matrix_storage(host));

    return host.trans ? dense_copy(job, matrix_adjoint(stored)) : stored;
}

static void commit(struct job *job, struct matrix m, struct matrix host)
{
    dense_commit(job, host.trans ? matrix_adjoint(m) : m, matrix_storage(host));
}

/* What those two take on the card. */
static double held_bytes(struct matrix host)
{
    return contract_whole_bytes(host) * (host.trans ? 3 : 1);
}

struct panel_step {
    struct call call;
    struct matrix columns; /* operand c, or its adjoint */
    bool adjoint;
    int64_t width; /* the reflectors that go up at a time */
};

static void reflect_run(struct job *job, const struct call *call)
{
    const struct panel_step *step = (const struct panel_step *)call;
    struct matrix v = call->operands[OPERAND_A].read;
    struct matrix tau = check_upload(job, call->operands[OPERAND_B].read);
    struct matrix c = upload(job, step->columns);

    for (int64_t count = div_up(v.cols, step->width), i = 0; job_ok(job) && i < count; i++) {
        int64_t first = (step->adjoint ? i : count - 1 - i) * step->width;
        struct range cols = range_from(dense_first(v.cols), first, step->width);
        int mark = job_mark(job);

        reflect(job, (struct reflectors){upload(job, panel_of(v, cols)), matrix_rows(tau, cols)},
                step->adjoint, matrix_rows(c, (struct range){first, c.rows}));
        job_release(job, mark);
    }
    check_finite(job, c);
    commit(job, c, step->columns);
}

static void reflect_panel(struct qr *qr, int64_t count, bool adjoint, struct matrix columns)
{
    static const struct routine panel = {.run = reflect_run};
    static const char names[2][2][6] = {{"ormqr", "ormlq"}, {"unmqr", "unmlq"}};
    struct matrix v = below_diagonal(matrix_cols(qr->a, dense_first(count)));
    struct matrix c = matrix_storage(columns), tau = matrix_rows(qr->tau, dense_first(count));
    struct panel_step step = {{&panel, .operands = {{.read = v}, {.read = tau}, operand_inout(c)}},
                              columns,
                              adjoint,
                              min_int(min_int(count, qr->steps->width), REFLECT_WIDTH)};
    bool is_complex = type_is_complex(c.type);
    int64_t info = 0;

    cost_add_reflections(&step.call.cost, PHASE_APPLY_Q, v, columns.cols);
    contract_needs(&step.call,
                   held_bytes(columns) + held_bytes(matrix_cols(v, dense_first(step.width))) +
                       reflect_bytes(columns, step.width),
                   SOLVER_NONE, c);

    void (*ormqr)(const char *, const char *, int64_t *, int64_t *, int64_t *, void *, int64_t *,
                  void *, void *, int64_t *, void *, int64_t *, int64_t *, size_t, size_t) =
        steps_job(qr->steps, names[is_complex][v.trans], &step.call);
    if (ormqr)
        ormqr(columns.trans ? "R" : "L",
              &"NTC"[adjoint ^ columns.trans ^ v.trans ? 1 + is_complex : 0], &c.rows, &c.cols,
              &count, v.data, &v.ld, tau.data, c.data, &c.ld, qr->work, &qr->lwork, &info, 1, 1);
}

/* columns = Q columns, or Q' columns, for the first `count` reflectors. `columns` is a storage view
 * or its adjoint. */
static void apply(struct qr *qr, int64_t count, bool adjoint, struct matrix columns)
{
    struct range all = dense_first(columns.cols);

    for (int64_t first = 0; count > 0 && first < all.end; first += qr->steps->width)
        reflect_panel(qr, count, adjoint,
                      matrix_cols(columns, range_from(all, first, qr->steps->width)));
}

static void factor_run(struct job *job, const struct call *call)
{
    struct matrix host = ((const struct panel_step *)call)->columns;
    struct reflectors qr = qr_factor(job, upload(job, host));

    commit(job, qr.v, host);
    dense_commit(job, qr.tau, call->operands[OPERAND_B].written);
}

static void factor_panel(struct qr *qr, struct range cols)
{
    static const struct routine panel = {.run = factor_run};
    struct matrix a = panel_of(qr->a, cols), tau = matrix_rows(qr->tau, cols);
    struct matrix c = matrix_storage(a);
    struct panel_step step = {
        {&panel, .operands = {[OPERAND_B].written = tau, [OPERAND_C] = operand_inout(c)}},
        .columns = a};
    int64_t info = 0;

    cost_add_elimination(&step.call.cost, PHASE_QR, a);
    contract_needs(&step.call, held_bytes(a) + reflect_bytes(a, a.cols), SOLVER_GEQRF, a);

    void (*geqrf)(int64_t *, int64_t *, void *, int64_t *, void *, void *, int64_t *, int64_t *) =
        steps_job(qr->steps, a.trans ? "gelqf" : "geqrf", &step.call);
    if (geqrf)
        geqrf(&c.rows, &c.cols, c.data, &c.ld, tau.data, qr->work, &qr->lwork, &info);
}

static void factor(struct qr *qr)
{
    struct range all = dense_first(qr->tau.rows);

    for (int64_t first = 0; first < all.end; first += qr->steps->width) {
        struct range cols = range_from(all, first, qr->steps->width);

        apply(qr, first, true, matrix_cols(qr->a, cols));
        factor_panel(qr, cols);
    }
    apply(qr, all.end, true, matrix_cols(qr->a, (struct range){all.end, qr->a.cols}));
}

int64_t blocked_qr_factor(struct steps *steps, const struct call *call)
{
    struct matrix a = call->operands[OPERAND_A].written;
    struct qr qr = qr_of(steps, a, min_int(a.rows, a.cols));

    factor(&qr);
    return 0;
}

int64_t blocked_qr_apply(struct steps *steps, const struct call *call)
{
    struct matrix v = call->operands[OPERAND_A].read, c = call->operands[OPERAND_C].written;
    struct qr qr = qr_of(steps, v, v.cols);
    bool from_right = arg_flag(call->in, ARG_SIDE) == 'R';

    /* c Q is the adjoint of Q' c'. */
    apply(&qr, v.cols, (arg_flag(call->in, ARG_TRANSA) != 'N') != from_right,
          from_right ? matrix_adjoint(c) : c);
    return 0;
}

static void zero_in(void *unused, struct matrix m, struct range cols)
{
    (void)unused;
    for (int64_t col = cols.begin; col < cols.end; col++)
        memset(matrix_at(m, 0, col), 0, (size_t)(m.rows * type_bytes(m.type)));
}

/* Of elements that the routine does not read. */
static void zero(struct steps *steps, struct matrix m)
{
    steps_on_host(steps, m, (struct column_work){"laset", zero_in, .bytes = 2 * matrix_bytes(m)});
}

static void form_run(struct job *job, const struct call *call)
{
    const struct operand *q = &call->operands[OPERAND_C];

    qr_form_host(job, q->read, call->operands[OPERAND_B].read, q->written);
}

static void form_panel(struct qr *qr, struct range cols)
{
    static const struct routine panel = {.run = form_run};
    struct matrix q = panel_of(qr->a, cols), tau = matrix_rows(qr->tau, cols);
    struct call call = {&panel,
                        .operands = {[OPERAND_B].read = tau, [OPERAND_C] = {below_diagonal(q), q}}};
    int64_t info = 0;

    cost_add_reflections(&call.cost, PHASE_FORM_Q, q, q.cols);
    contract_needs(&call, matrix_bytes(q) + reflect_bytes(q, q.cols), SOLVER_NONE, q);

    void (*orgqr)(int64_t *, int64_t *, int64_t *, void *, int64_t *, void *, void *, int64_t *,
                  int64_t *) =
        steps_job(qr->steps, type_is_complex(q.type) ? "ungqr" : "orgqr", &call);
    if (orgqr)
        orgqr(&q.rows, &q.cols, &q.cols, q.data, &q.ld, tau.data, qr->work, &qr->lwork, &info);
}

/* From right to left, since a column of Q takes the place of a reflector that only the columns from
 * there on need. */
int64_t blocked_qr_form(struct steps *steps, const struct call *call)
{
    struct matrix q = call->operands[OPERAND_A].written;
    struct qr qr = qr_of(steps, q, call->operands[OPERAND_A].read.cols);
    struct range all = dense_first(qr.tau.rows), beyond = {all.end, q.cols};

    zero(steps, matrix_cols(q, beyond));
    for (int64_t i = beyond.begin; steps_are_real(steps) && i < beyond.end; i++)
        matrix_store(q, i, i, SCALAR(1));
    apply(&qr, all.end, false, matrix_cols(q, beyond));
    for (int64_t index = div_up(all.end, steps->width) - 1; index >= 0; index--) {
        struct range cols = range_from(all, index * steps->width, steps->width);

        form_panel(&qr, cols);
        zero(steps, matrix_block(q, dense_first(cols.begin), cols));
        apply(&qr, cols.begin, false, matrix_cols(q, cols));
    }
    return 0;
}

struct findings {
    atomic_bool is_extreme, is_nonzero;
};

static void screen_in(void *context, struct matrix m, struct range cols)
{
    struct findings *found = context;
    double peak = factor_peak(matrix_cols(m, cols));

    if (peak != 0) {
        found->is_nonzero = true;
        if (!check_is_safe(m.type, peak))
            found->is_extreme = true;
    }
}

/* gels rescales a matrix that is very large or small, and has a solution of its own for a zero A.
 */
static void screen(struct steps *steps, struct matrix m, bool may_be_zero)
{
    struct findings found = {.is_nonzero = may_be_zero};

    steps_on_host(steps, m,
                  (struct column_work){"lange", screen_in, &found, .bytes = matrix_bytes(m)});
    if (steps_are_real(steps) && (found.is_extreme || !found.is_nonzero))
        steps_check(steps, STATUS_RANGE);
}

int64_t blocked_gels(struct steps *steps, const struct call *call)
{
    struct matrix a = qr_tall(call->operands[OPERAND_A].written);
    struct matrix b = call->operands[OPERAND_B].written;
    struct matrix top = matrix_rows(b, dense_first(a.cols));
    struct qr qr = qr_of(steps, a, a.cols);

    screen(steps, matrix_storage(a), false);
    screen(steps, call->operands[OPERAND_B].read, true);

    /* As in LAPACK, tau takes the start of the workspace. */
    qr.tau.data = qr.work;
    qr.work += matrix_packed_bytes(qr.tau);
    qr.lwork -= a.cols;
    factor(&qr);

    int64_t info = solve_check_diagonal(steps, a);
    if (info == 0 && (arg_flag(call->in, ARG_TRANSA) == 'N') != a.trans) {
        apply(&qr, a.cols, true, b);
        solve_triangle(steps, factors_upper(a), false, 'N', top);
    } else if (info == 0) {
        solve_triangle(steps, factors_upper(a), false, 'C', top);
        zero(steps, matrix_rows(b, (struct range){a.cols, b.rows}));
        apply(&qr, a.cols, false, b);
    }
    return info;
}
