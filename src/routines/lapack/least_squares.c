/* gels and gelsd. Both start from the QR factorization of the matrix or its adjoint, whichever is
 * tall: with that one the problem is overdetermined, and with the other underdetermined. */
#include "routines/lapack/least_squares.h"

#include <math.h>

#include "routines/blocked/blocked.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/qr.h"
#include "routines/lapack/residual.h"
#include "routines/lapack/scales.h"
#include "routines/lapack/svd.h"

/* The largest subproblem at the bottom of gelsd's tree, from ilaenv. */
enum { LEAF_SIZE = 25 };

struct problem {
    struct matrix a, tall;
    struct matrix b;     /* the rows that are written */
    struct matrix given; /* the rows that are read */
    bool overdetermined;
};

static struct problem problem(const struct args *in)
{
    struct problem p = {.a = arg_matrix(in, ARG_A, arg_int(in, ARG_M), arg_int(in, ARG_N))};

    p.tall = qr_tall(p.a);
    p.overdetermined =
        (!arg_has(in, ARG_TRANSA) || arg_flag(in, ARG_TRANSA) == 'N') != p.tall.trans;
    p.b = arg_matrix(in, ARG_B, p.tall.rows, arg_int(in, ARG_NRHS));
    p.given = p.b;
    p.given.rows = p.overdetermined ? p.tall.rows : p.tall.cols;
    return p;
}

struct matrix least_squares_upload_sides(struct job *job, struct matrix b, struct matrix given)
{
    struct matrix sides = dense_zero(job, b.type, b.rows, b.cols);

    job_upload(job, given, matrix_rows(sides, dense_first(given.rows)));
    if (check_norm(job, sides) != 0)
        check_moderate(job, sides);
    return sides;
}

/* Uploads the tall matrix, and b. */
static struct matrix upload(struct job *job, const struct problem *p, struct matrix *b)
{
    struct matrix a = dense_upload(job, p->a);

    *b = least_squares_upload_sides(job, p->b, p->given);
    check_moderate(job, a);
    return dense_stored(job, qr_tall(a));
}

static enum status gels_decode(const struct args *in, struct call *call)
{
    struct problem p = problem(in);
    double least = (double)p.tall.cols + (double)max_int(p.tall.cols, p.b.cols);

    call->operands[OPERAND_A] = operand_inout(p.a);
    call->operands[OPERAND_B] = (struct operand){p.given, p.b};
    cost_add_reduction(&call->cost, p.a, p.b.cols);
    contract_needs(call, matrix_bytes(p.a) + matrix_bytes(p.b), SOLVER_GEQRF, p.tall);
    return contract_screen(call, (struct workspace){.work = least});
}

static void gels_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct problem p = problem(in);
    struct matrix b;
    struct matrix tall = upload(job, &p, &b);
    struct matrix top = matrix_rows(b, dense_first(tall.cols));

    struct reflectors qr = qr_factor(job, tall);
    check_pivots(job, tall, p.tall);
    if (p.overdetermined) {
        reflect(job, qr, true, b);
        dense_solve(job, factors_upper(tall), top);
    } else {
        dense_solve(job, matrix_adjoint(factors_upper(tall)), top);
        reflect(job, qr, false, b);
    }
    check_finite(job, b);
    /* gelqf's factors are the adjoint of geqrf's for the adjoint. */
    dense_commit(job, p.tall.trans ? matrix_adjoint(tall) : tall, p.a);
    dense_commit(job, b, p.b);
    contract_succeed(job, in, (struct workspace){0});
}

/* LAPACK's max(0, int(log2(n / (LEAF_SIZE + 1))) + 1), where int rounds towards zero. */
static double tree_levels(double n)
{
    int levels = 2 * n > LEAF_SIZE + 1;

    for (int64_t leaves = 2; (double)leaves <= n / (LEAF_SIZE + 1); leaves *= 2)
        levels++;
    return levels;
}

static struct workspace gelsd_workspace(const struct problem *p)
{
    double m = (double)p->tall.rows;
    double n = (double)p->tall.cols;
    double nrhs = (double)p->b.cols;
    double levels = tree_levels(n);
    double tree = 2 * n * LEAF_SIZE + 8 * n * levels;
    double leaf = (LEAF_SIZE + 1) * (LEAF_SIZE + 1);
    double rows = !p->tall.trans && contract_is_tall(m, n, 8, 5) ? n : m;
    struct workspace least = {.iwork = 3 * n * levels + 11 * n};

    if (type_is_complex(p->a.type)) {
        least.work = 2 * n + max_real(rows, n * nrhs);
        least.rwork = 10 * n + tree + 3 * LEAF_SIZE * nrhs +
                      max_real(leaf, (double)p->a.cols * (1 + nrhs) + 2 * nrhs);
    } else {
        least.work = 3 * n + max_real(p->tall.trans ? n : rows, 9 * n + tree + n * nrhs + leaf);
    }
    return least;
}

static enum status gelsd_decode(const struct args *in, struct call *call)
{
    struct problem p = problem(in);
    double n = (double)p.tall.cols;

    call->operands[OPERAND_A].read = p.a;
    call->operands[OPERAND_B] = (struct operand){p.given, p.b};
    cost_add_svd(&call->cost, p.a, p.b.cols, false);
    cost_add(&call->cost, PHASE_SOLVE_SVD, 2 * n * n * (double)p.b.cols, p.tall.cols, p.b.cols,
             p.tall.cols);
    cost_svd_needs(call, p.a);
    return contract_screen(call, gelsd_workspace(&p)) ?: contract_unless_tiny(p.tall.rows);
}

/* Singular values up to this share of the largest count as zero. */
static double rank_threshold(const struct args *in)
{
    double rcond = arg_scalar(in, ARG_RCOND, type_real(in->type)).re;

    return rcond <= 0 || rcond >= 1 ? check_epsilon(in->type) / 2 : rcond;
}

bool least_squares_is_borderline(enum type type, double share, double threshold)
{
    return !(fabs(share - threshold) > 4 * check_epsilon(type));
}

static bool is_borderline(const struct args *in, double share)
{
    return least_squares_is_borderline(in->type, share, rank_threshold(in));
}

/* c = pseudo-inverse(diag(values)) c. Returns the rank. */
static int64_t divide_rows(struct job *job, const struct args *in, struct matrix values,
                           struct matrix c)
{
    struct matrix factors = dense_host(job, TYPE_D, values.rows, 1);
    int64_t rank = 0;

    for (int64_t i = 0; job_ok(job) && i < values.rows; i++) {
        double value = matrix_load(values, i, 0).re;
        double share = value / matrix_load(values, 0, 0).re;

        if (is_borderline(in, share))
            job_check(job, STATUS_INFO);
        rank += share > rank_threshold(in);
        matrix_store(factors, i, 0, SCALAR(i < rank ? 1 / value : 0));
    }
    dense_scale_rows(job, factors, c);
    return rank;
}

/* |r r' x| / |r' x| for the probes x, or the same for the inverse of r: at most the norm. */
static double gain(struct job *job, struct matrix r,
                   void (*apply)(struct job *, struct matrix, struct matrix))
{
    struct matrix x = residual_probes(job, r.type, r.rows);

    apply(job, matrix_adjoint(r), x);

    double before = check_norm(job, x);
    apply(job, r, x);
    return check_norm(job, x) / before;
}

/* With a threshold at rounding level, as Octave's and SciPy's is, a matrix of lower rank will go to
 * the CPU. A step of the power method on R and on its inverse bounds the least singular value's
 * share from above, and so tells before an SVD is paid for. */
static struct reflectors reduce(struct job *job, const struct args *in, struct matrix tall)
{
    if (!is_borderline(in, 0))
        return qr_reduce(job, tall);

    struct reflectors qr = qr_factor(job, tall);
    double largest = gain(job, factors_upper(tall), dense_multiply);

    if (is_borderline(in, 1 / gain(job, factors_upper(tall), dense_solve) / largest))
        job_check(job, STATUS_INFO);
    return qr;
}

static void gelsd_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct problem p = problem(in);
    struct matrix b;
    struct matrix tall = upload(job, &p, &b), sample = scales_sample(job, tall);
    struct reflectors qr = reduce(job, in, tall);
    struct matrix top = matrix_rows(b, dense_first(p.tall.cols));
    struct svd svd = svd_square(job, qr_square(job, qr), sample, true);

    if (p.overdetermined)
        reflect(job, qr, true, b);

    struct matrix c = dense_product(job, matrix_adjoint(p.overdetermined ? svd.u : svd.v), top);
    int64_t rank = divide_rows(job, in, svd.values, c);
    job_copy(job, dense_product(job, p.overdetermined ? svd.v : svd.u, c), top);
    if (!p.overdetermined)
        reflect(job, qr, false, b);
    check_finite(job, b);
    dense_commit(job, b, p.b);
    if (!job_ok(job))
        return;
    contract_write_vector(in, ARG_S, svd.values);
    arg_set_int_at(in, ARG_RANK, 0, rank);
    contract_succeed(job, in, gelsd_workspace(&p));
}

/* The normal equations b' a = x' a' a, with a row for each right-hand side. Singular values up to
 * `dropped` were taken as zero. Those equations square the condition, so at full rank the residual
 * must also be as long as the rows below the solution say. */
bool least_squares_holds(const struct result *result, struct matrix matrix, int64_t rank,
                         double dropped)
{
    const struct probe *probe = &result->probe;
    struct factor a = factor_plain(matrix);
    struct factor b = factor_plain(matrix_rows(result->b.before, dense_first(matrix.rows)));
    struct factor x = factor_plain(matrix_rows(result->b.now, dense_first(matrix.cols)));
    int64_t depth = result->b.now.rows, nrhs = b.m.cols;
    struct factor rest =
        factor_plain(matrix_rows(result->b.now, (struct range){matrix.cols, depth}));
    double a_norm = probe_norm(probe, a), b_norm = probe_norm(probe, b);
    double scale = a_norm * probe_norm(probe, x) + b_norm;
    double error =
        probe_residual(probe, (struct identity){b.m.rows, nrhs, depth, TERM(b), {TERM(a, x)}}) -
        probe_residual(probe, (struct identity){rest.m.rows, nrhs, .left = TERM(rest)});

    return (rank < min_int(matrix.rows, matrix.cols) ||
            probe_is_small(probe, error, scale, depth)) &&
           probe_normwise(probe, a_norm * scale + dropped * b_norm / probe_tolerance(probe, depth),
                          (struct identity){nrhs,
                                            x.m.rows,
                                            depth,
                                            TERM(factor_adjoint(b), a),
                                            {TERM(factor_adjoint(x), factor_adjoint(a), a)}});
}

/* gels returns no tau, so its triangle is all that can be used of the factors: r' r = a' a. */
static bool gels_check(const struct result *result)
{
    struct matrix a = result->a.before;
    struct factor tall = factor_plain(qr_tall(a));
    struct factor r = factor_plain(factors_upper(qr_tall(result->a.now)));
    double norm = probe_norm(&result->probe, tall);

    return probe_normwise(&result->probe, norm * norm,
                          (struct identity){r.m.rows,
                                            r.m.rows,
                                            tall.m.rows,
                                            TERM(factor_adjoint(tall), tall),
                                            {TERM(factor_adjoint(r), r)}}) &&
           least_squares_holds(result,
                               arg_flag(result->in, ARG_TRANSA) == 'N' ? a : matrix_adjoint(a),
                               r.m.rows, 0);
}

static bool gelsd_check(const struct result *result)
{
    struct matrix a = result->a.before;
    struct matrix s =
        contract_vector(result->in, ARG_S, type_real(a.type), min_int(a.rows, a.cols));
    struct range dropped = {arg_int(result->in, ARG_RANK), s.rows};

    return svd_values_hold(result, s) &&
           least_squares_holds(result, a, dropped.begin, factor_peak(matrix_rows(s, dropped)));
}

const struct routine gels_routine = {
    gels_decode, {&blocked_method, &job_method}, gels_run, gels_check, .blocked = blocked_gels};
const struct routine gelsd_routine = {gelsd_decode, {&job_method}, gelsd_run, .check = gelsd_check};
