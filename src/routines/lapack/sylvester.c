/* trsyl: op(A) X + isgn X op(B) = C, for A and B in Schur form. Reversing rows or columns makes
 * that A X + X B = C for a lower A and an upper B. The kernel solves it tile by tile, and cuBLAS
 * subtracts the earlier tiles. Where LAPACK would scale X or perturb a pivot, the CPU gets the
 * call. */
#include "cuda/cuda.h"
#include "cuda/elementwise/task.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/order.h"
#include "routines/lapack/residual.h"

/* A larger tile takes fewer launches, and each then has more to update. */
enum { TILE_BLOCKS = 384 };

/* What the CPU spends on an element beside its sums, in multiply-adds. */
static const double ELEMENT_FMAS = 100;

static struct matrix schur_form(const struct args *in, enum arg_name name)
{
    int64_t n = arg_int(in, name == ARG_A ? ARG_M : ARG_N);
    struct matrix t = arg_matrix(in, name, n, n);

    return type_is_complex(t.type) ? matrix_shaped(t, SHAPE_UPPER) : dense_hessenberg(t);
}

static struct matrix turned(const struct args *in, enum arg_name flag, struct matrix m)
{
    return arg_flag(in, flag) == 'N' ? m : matrix_adjoint(m);
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = schur_form(in, ARG_A), b = schur_form(in, ARG_B);
    struct matrix c = arg_matrix(in, ARG_C, a.rows, b.rows);
    double middle = ((double)c.rows + (double)c.cols) / 2;

    if (arg_int(in, ARG_ISGN) != 1 && arg_int(in, ARG_ISGN) != -1)
        return STATUS_INVALID;
    call->operands[OPERAND_A].read = a;
    call->operands[OPERAND_B].read = b;
    call->operands[OPERAND_C] = operand_inout(c);
    cost_add(&call->cost, PHASE_SYLVESTER, matrix_elements(c) * (middle + ELEMENT_FMAS), c.rows,
             c.cols, (int64_t)middle);
    contract_needs(call,
                   2 * (contract_whole_bytes(a) + contract_whole_bytes(b)) + 3 * matrix_bytes(c),
                   SOLVER_NONE, c);
    return contract_screen(call, (struct workspace){0});
}

/* The blocks of a Schur form in the order in which they are solved, on the host and the device. */
struct axis {
    struct order order;
    struct matrix starts;
    int64_t count;
    struct sylvester_axis on;
};

/* Whether the two indices, which are neighbours, belong to one block. */
static bool are_paired(struct matrix t, int64_t i, int64_t j)
{
    return !type_is_complex(t.type) && matrix_load(t, max_int(i, j), min_int(i, j)).re != 0;
}

static struct axis find_blocks(struct job *job, struct matrix t, bool reversed)
{
    int64_t n = t.rows;
    struct axis axis = {order_make(job, n, reversed), .starts = dense_host(job, TYPE_D, n + 1, 1)};
    struct matrix blocks = dense_host(job, TYPE_D, n, 1);

    for (int64_t i = 0; job_ok(job) && i <= n; i++) {
        if (i == 0 || i == n || !are_paired(t, axis.order.at[i - 1], axis.order.at[i]))
            *matrix_word(axis.starts, axis.count++, 0) = i;
        else if (*matrix_word(axis.starts, axis.count - 1, 0) != i - 1)
            job_check(job, STATUS_OPTION); /* it is no Schur form */
        if (i < n)
            *matrix_word(blocks, i, 0) = axis.count - 1;
    }
    axis.on.starts = dense_upload(job, matrix_rows(axis.starts, dense_first(axis.count--)));
    axis.on.blocks = dense_upload(job, blocks);
    return axis;
}

static struct range indices_of(const struct axis *axis, struct range tile)
{
    return (struct range){*matrix_word(axis->starts, tile.begin, 0),
                          *matrix_word(axis->starts, tile.end, 0)};
}

static void solve_tile(struct job *job, struct sylvester_task on, struct range rows,
                       struct range cols, int64_t *is_singular)
{
    struct matrix tile = matrix_block(on.c, rows, cols);
    struct range above = dense_first(rows.begin), left = dense_first(cols.begin);
    int64_t last = on.rows.tile.end + on.cols.tile.end - 2;

    if (above.end > 0)
        dense_subtract_product(job, matrix_block(on.a, rows, above),
                               matrix_block(on.c, above, cols), tile);
    if (left.end > 0)
        dense_subtract_product(job, matrix_block(on.c, rows, left), matrix_block(on.b, left, cols),
                               tile);
    for (on.wave = on.rows.tile.begin + on.cols.tile.begin; job_ok(job) && on.wave <= last;
         on.wave++) {
        job_task(job, &(struct task){TASK_SYLVESTER_SOLVE, range_size(on.rows.tile), 1, is_singular,
                                     .sylvester = on});
        if (on.wave < last)
            job_task(job,
                     &(struct task){TASK_SYLVESTER_UPDATE, tile.rows, tile.cols, .sylvester = on});
    }
}

/* The tiles are of equal size. */
static struct range tile_from(const struct axis *axis, int64_t begin)
{
    return range_from(dense_first(axis->count), begin,
                      div_up(axis->count, div_up(axis->count, TILE_BLOCKS)));
}

static void solve(struct job *job, struct sylvester_task on, const struct axis *rows,
                  const struct axis *cols)
{
    int64_t *is_singular = check_make_flag(job);

    for (int64_t i = 0; job_ok(job) && i < rows->count; i = on.rows.tile.end) {
        on.rows.tile = tile_from(rows, i);
        for (int64_t j = 0; job_ok(job) && j < cols->count; j = on.cols.tile.end) {
            on.cols.tile = tile_from(cols, j);
            solve_tile(job, on, indices_of(rows, on.rows.tile), indices_of(cols, on.cols.tile),
                       is_singular);
        }
    }
    check_flag(job, is_singular, STATUS_INFO);
}

static struct matrix upload_ordered(struct job *job, const struct args *in, enum arg_name flag,
                                    struct matrix host, struct order order)
{
    struct matrix t = matrix_shaped(dense_upload(job, host), SHAPE_FULL);

    return order_gather(job, turned(in, flag, t), order, order);
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host_a = schur_form(in, ARG_A), host_b = schur_form(in, ARG_B);
    struct matrix host_c = call->operands[OPERAND_C].read;
    struct axis rows = find_blocks(job, host_a, arg_flag(in, ARG_TRANSA) == 'N');
    struct axis cols = find_blocks(job, host_b, arg_flag(in, ARG_TRANSB) != 'N');
    struct sylvester_task on = {.rows = rows.on, .cols = cols.on};

    on.a = upload_ordered(job, in, ARG_TRANSA, host_a, rows.order);
    on.b = upload_ordered(job, in, ARG_TRANSB, host_b, cols.order);
    on.c = order_gather(job, check_upload(job, host_c), rows.order, cols.order);
    if (job_ok(job) && arg_int(in, ARG_ISGN) < 0)
        job_check(job, cuda_blas_scale(job->blas, SCALAR(-1), on.b));

    double norm = check_norm(job, on.a) + check_norm(job, on.b);
    struct matrix probes = residual_probes(job, in->type, host_c.cols);
    struct factor before = residual_image(job, factor_plain(on.c), probes);
    on.least_pivot = 4 * check_epsilon(in->type) * norm;
    check_size(job, in->type, norm);
    check_size(job, in->type, on.least_pivot);
    solve(job, on, &rows, &cols);

    double size = check_norm(job, on.c), root = sqrt((double)max_int(on.a.rows, on.b.rows));
    struct identity is = identity_sylvester(before, factor_plain(on.a), on.c, factor_plain(on.b));
    if (size != 0)
        check_size(job, in->type, size);
    residual_check(job, residual_of(job, is, probes, norm * size / root),
                   check_tolerance(on.a.rows > on.b.rows ? on.a : on.b));
    dense_commit(job, order_gather(job, on.c, rows.order, cols.order), host_c);
    if (job_ok(job))
        scalar_store(type_real(in->type), SCALAR(1), arg_pointer(in, ARG_SCALE));
    contract_succeed(job, in, (struct workspace){0});
}

static bool check(const struct result *result)
{
    const struct probe *probe = &result->probe;
    struct factor a = factor_plain(turned(result->in, ARG_TRANSA, result->a.now));
    struct factor b = factor_plain(turned(result->in, ARG_TRANSB, result->b.now));
    struct identity is = identity_sylvester(factor_plain(result->c.before), a, result->c.now, b);

    is.right[1].times = SCALAR((double)arg_int(result->in, ARG_ISGN));
    return probe_normwise(probe,
                          (probe_norm(probe, a) + probe_norm(probe, b)) *
                              probe_norm(probe, factor_plain(result->c.now)),
                          is);
}

/* As in a random real matrix, the eigenvalues come in pairs. */
static void example(const struct call *call)
{
    for (int i = OPERAND_A; i <= OPERAND_B && !type_is_complex(call->in->type); i++) {
        struct matrix t = call->operands[i].read;

        for (int64_t j = 1; j + 1 < t.rows; j += 2)
            matrix_store(t, j + 1, j, SCALAR(0));
    }
}

const struct routine sylvester_routine = {decode, {&job_method}, run, check, .example = example};
