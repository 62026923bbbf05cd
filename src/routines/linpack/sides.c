#include "routines/linpack/sides.h"

#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"

/* Each is empty if the routine lacks it. */
struct sides {
    struct matrix y;
    struct matrix turned; /* Q y or Q' y. A routine that has no argument for it overwrites y. */
    struct matrix b;      /* the coefficients, with zeros beyond the rank */
    struct matrix part;   /* of y: the residuals or the fitted values */
};

static struct matrix packed(const struct args *in, enum arg_name name, int64_t rows, int64_t cols)
{
    return arg_has(in, name)
               ? matrix_make(in->type, arg_pointer(in, name), rows, cols, max_int(rows, 1))
               : (struct matrix){0};
}

struct matrix linpack_matrix(const struct args *in, enum arg_name name, int64_t cols)
{
    return (name == ARG_A && arg_has(in, ARG_LDA) ? arg_matrix : packed)(in, name,
                                                                         arg_int(in, ARG_M), cols);
}

struct factor linpack_q(const struct args *in, int64_t rank)
{
    int64_t count = linpack_reflectors(linpack_matrix(in, ARG_A, rank), rank);

    return (struct factor){FORM_REFLECTORS, linpack_matrix(in, ARG_A, count),
                           contract_vector(in, ARG_QRAUX, in->type, count), .times_tau = true};
}

static struct sides sides_of(const struct args *in)
{
    int64_t nrhs = arg_int(in, ARG_NRHS);
    enum arg_name turned = arg_has(in, ARG_QTY) ? ARG_QTY : ARG_Y;

    return (struct sides){linpack_matrix(in, ARG_Y, nrhs),
                          linpack_matrix(in, arg_has(in, ARG_QY) ? ARG_QY : turned, nrhs),
                          packed(in, ARG_B, arg_int(in, ARG_N), nrhs),
                          linpack_matrix(in, arg_has(in, ARG_XB) ? ARG_XB : ARG_RSD, nrhs)};
}

double sides_decode(struct call *call)
{
    struct sides s = sides_of(call->in);
    struct matrix a = linpack_matrix(call->in, ARG_A, arg_int(call->in, ARG_N));
    struct matrix block = a;

    call->operands[OPERAND_B] = (struct operand){s.y, s.turned};
    call->cost.bytes_down += matrix_bytes(s.b) + matrix_bytes(s.part);
    cost_add_reflections(&call->cost, PHASE_LINPACK_Q, a, s.y.cols + s.part.cols);
    block.cols = min_int(min_int(a.rows, a.cols), REFLECT_WIDTH);
    return 2 * matrix_bytes(block) + matrix_bytes(s.y) + matrix_bytes(s.b);
}

enum status sides_glance(const struct call *call)
{
    struct sides s = sides_of(call->in);
    bool overlaps = matrix_may_overlap(s.y, s.b) || matrix_may_overlap(s.y, s.part) ||
                    (s.turned.data != s.y.data && matrix_may_overlap(s.y, s.turned));

    return overlaps ? STATUS_OPTION : STATUS_OK;
}

static void commit_finite(struct job *job, struct matrix m, struct matrix host)
{
    check_finite(job, m);
    dense_commit(job, m, host);
}

void sides_run(struct job *job, const struct args *in, struct reflectors q, struct matrix r)
{
    struct sides s = sides_of(in);
    struct range top = dense_first(r.rows), rest = {top.end, s.y.rows};

    if (matrix_is_empty(s.y))
        return;
    if (!matrix_is_empty(s.b))
        check_regular(job, r);

    struct matrix y = dense_upload(job, s.y);
    reflect(job, q, !arg_has(in, ARG_QY), y);
    commit_finite(job, y, s.turned);
    if (!matrix_is_empty(s.b)) {
        struct matrix b = dense_zero(job, in->type, s.b.rows, s.b.cols);

        job_copy(job, matrix_rows(y, top), matrix_rows(b, top));
        dense_solve(job, matrix_shaped(r, SHAPE_UPPER), matrix_rows(b, top));
        commit_finite(job, b, s.b);
    }
    if (!matrix_is_empty(s.part)) {
        job_zero(job, matrix_rows(y, arg_has(in, ARG_XB) ? rest : top));
        reflect(job, q, false, y);
        commit_finite(job, y, s.part);
    }
}

/* left = first + second */
static bool is_sum(const struct result *result, double scale, struct matrix left, struct term first,
                   struct term second)
{
    return probe_normwise(&result->probe, scale,
                          (struct identity){left.rows,
                                            left.cols,
                                            result->b.before.rows,
                                            TERM(factor_plain(left)),
                                            {first, second}});
}

bool sides_check(const struct result *result, int64_t rank)
{
    const struct args *in = result->in;
    struct sides s = sides_of(in);

    if (matrix_is_empty(s.y))
        return true;

    const struct term none = {0};
    struct matrix y = result->b.before, top = matrix_rows(s.turned, dense_first(rank));
    struct factor q = linpack_q(in, rank), turn = arg_has(in, ARG_QY) ? q : factor_adjoint(q);
    struct term fitted = TERM(q, factor_plain(top));
    double scale = probe_norm(&result->probe, factor_plain(y));
    bool holds = is_sum(result, scale, s.turned, TERM(turn, factor_plain(y)), none);

    if (arg_has(in, ARG_XB))
        holds = holds && is_sum(result, scale, s.part, fitted, none);
    if (arg_has(in, ARG_RSD))
        holds = holds && is_sum(result, scale, y, fitted, TERM(factor_plain(s.part)));
    if (!holds || !arg_has(in, ARG_B))
        return holds;

    struct factor r = factor_plain(factors_upper(linpack_matrix(in, ARG_A, rank)));
    return factor_peak(matrix_rows(s.b, (struct range){rank, s.b.rows})) == 0 &&
           probe_elementwise(&result->probe,
                             identity_solution(factor_plain(top), 'N', TERM(r),
                                               matrix_rows(s.b, dense_first(rank))));
}
