/* pstrf: the Cholesky factorization with diagonal pivots, which stops at the rank. */
#include <stdlib.h>

#include "routines/lapack/check.h"
#include "routines/lapack/cholesky.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/ldl.h"
#include "routines/lapack/residual.h"

/* The order of the sample that `glance` factors, and the least ratio of n to it. */
enum { SAMPLE_ORDER = 96, SAMPLE_RATIO = 8 };

static double largest_diagonal(struct matrix host)
{
    double largest = 0;

    for (int64_t i = 0; i < host.rows; i++)
        largest = max_real(matrix_load(host, i, i).re, largest);
    return largest;
}

/* LAPACK's default tolerance, as a share of the largest diagonal element. */
static double default_share(struct matrix host)
{
    return (double)host.rows * check_epsilon(host.type) / 2;
}

/* The factorization ends at the first pivot that is not above this. */
static double stop_size(const struct args *in, struct matrix host)
{
    double tol = arg_scalar(in, ARG_TOL, type_real(in->type)).re;

    return tol < 0 ? default_share(host) * largest_diagonal(host) : tol;
}

static enum status decode(const struct args *in, struct call *call)
{
    struct matrix a = contract_square(in, ARG_A);

    call->operands[OPERAND_A] = operand_inout(a);
    cost_add_square(&call->cost, PHASE_PIVOTED_CHOLESKY, 1.0 / 6, a.rows);
    contract_needs(call, contract_whole_bytes(a) * (a.shape == SHAPE_UPPER ? 3 : 1), SOLVER_NONE,
                   a);
    return contract_screen(call, (struct workspace){0}) ?: ldl_unless_huge(a.rows);
}

/* The CPU is done with a matrix of low rank before the card has received it. The CPU library tells
 * whether a sample of the rows and columns has such a rank. */
static enum status glance(const struct call *call)
{
    const struct args *in = call->in;
    struct matrix a = dense_lower(call->operands[OPERAND_A].read);
    int64_t n = min_int(SAMPLE_ORDER, a.rows / SAMPLE_RATIO), pivots[SAMPLE_ORDER], rank = 0,
            info = 0;
    double work[2 * SAMPLE_ORDER];
    union element stop;
    void (*pstrf)(const char *, int64_t *, void *, int64_t *, void *, int64_t *, void *, void *,
                  int64_t *, size_t) = in->find_on_cpu(in, in->type, "pstrf");
    struct matrix sample = matrix_make(a.type, NULL, n, n, n);

    if (n == 0 || !pstrf || !(sample.data = malloc((size_t)matrix_packed_bytes(sample))))
        return STATUS_OK;
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = j; i < n; i++)
            matrix_store(sample, i, j, matrix_element(a, i * a.rows / n, j * a.rows / n));
    }
    scalar_store(type_real(a.type), SCALAR(stop_size(in, a)), &stop);
    pstrf("L", &n, sample.data, &n, pivots, &rank, &stop, work, &info, 1);
    free(sample.data);
    return 3 * rank < 2 * n ? STATUS_SLOWER : STATUS_OK;
}

/* `diagonal` has the pivots, and then what is left. Rounding must not decide where that begins.
 * The default tolerance lies above the noise that is left of a zero pivot. A lower one, such as
 * the zero of Julia and mgcv, needs a margin that makes up for that. */
static void check_rank(struct job *job, const struct ldl *ldl, struct matrix host,
                       struct matrix diagonal)
{
    double noise = min_real(default_share(host), check_pivot_noise(host));

    job_check(job, ldl->done == 0 ? STATUS_INFO : STATUS_OK);
    for (int64_t i = 0; job_ok(job) && i < host.rows; i++) {
        double pivot = matrix_load(diagonal, i, 0).re;
        double given = fabs(matrix_load(host, ldl->order.at[i], ldl->order.at[i]).re);
        double margin = i < ldl->done ? pivot - ldl->on.floor : ldl->on.floor - pivot;

        if (i < ldl->done)
            check_size(job, host.type, pivot);
        if (margin < max_real(4 * check_epsilon(host.type) * given, noise * given - ldl->on.floor))
            job_check(job, STATUS_INFO);
    }
}

/* Makes L D L' into L L'. Overwrites the host's copy of the diagonal. */
static void take_roots(struct job *job, const struct ldl *ldl, struct matrix diagonal)
{
    struct matrix l = matrix_cols(ldl->on.a, dense_first(ldl->done));
    struct matrix roots = matrix_rows(diagonal, dense_first(ldl->done));

    for (int64_t i = 0; job_ok(job) && i < roots.rows; i++)
        matrix_store(roots, i, 0, SCALAR(sqrt(matrix_load(roots, i, 0).re)));
    dense_scale_rows(job, roots, matrix_transpose(l));
    dense_copy_vector(job, dense_upload(job, roots), dense_diagonal(l));
}

/* P' A P = L L' + the square that is left. */
static void check_factor(struct job *job, const struct ldl *ldl, struct factor before,
                         struct matrix probes)
{
    struct range rest = {ldl->done, probes.rows};
    struct matrix l = matrix_cols(ldl_lower(ldl), dense_first(ldl->done));
    double scale = residual_size(job, TERM(before), probes);

    probes = order_gather(job, probes, ldl->order, ORDER_SAME);
    before.extra = order_gather(job, before.extra, ldl->order, ORDER_SAME);
    job_blas(job,
             &(struct blas){type_is_complex(l.type) ? BLAS_HEMM : BLAS_SYMM, .alpha = SCALAR(-1),
                            .beta = SCALAR(1), .a = matrix_block(ldl_lower(ldl), rest, rest),
                            .b = matrix_rows(probes, rest), .c = matrix_rows(before.extra, rest)});
    residual_check(job, residual_of(job, identity_cholesky(before, l), probes, scale),
                   check_tolerance(l));
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct matrix host = contract_square(in, ARG_A), a = dense_upload(job, host);
    struct matrix probes = residual_probes(job, a.type, a.rows);

    dense_make_diagonal_real(job, a);
    a = dense_stored(job, dense_lower(a));

    struct factor before = residual_image(job, factor_of(FORM_HERMITIAN, a), probes);
    struct ldl ldl = ldl_begin(job, a, true, false);
    check_finite(job, before.extra);
    ldl_pivot_on_diagonal(job, &ldl, dense_diagonal(host), stop_size(in, host));
    while (ldl_factor_panel(job, &ldl))
        continue;
    dense_make_diagonal_real(job, a);

    struct matrix diagonal = dense_fetch(job, dense_diagonal(a));
    check_rank(job, &ldl, host, diagonal);
    if (!job_ok(job))
        return;
    take_roots(job, &ldl, diagonal);
    check_factor(job, &ldl, before, probes);
    cholesky_commit(job, a, host);
    order_write(job, ldl.order, in);
    contract_succeed(job, in, (struct workspace){0});
    if (job_ok(job)) {
        arg_set_int_at(in, ARG_RANK, 0, ldl.done);
        arg_set_int_at(in, ARG_INFO, 0, ldl.done < host.rows);
    }
}

/* The rows up to the rank, since LAPACK does not say what lies beyond them. */
static bool check(const struct result *result)
{
    struct matrix t = dense_lower(result->a.now);
    int64_t rank = arg_int(result->in, ARG_RANK);
    struct factor p = order_factor(result->in, t);
    struct matrix l = matrix_cols(t, dense_first(rank));
    struct identity is = {rank,
                          t.rows,
                          rank,
                          TERM(factor_adjoint(p), factor_of(FORM_HERMITIAN, result->a.before), p),
                          {term_cholesky(l)}};

    return order_is_valid(result) && probe_elementwise(&result->probe, is);
}

static void example(const struct call *call)
{
    scalar_store(type_real(call->in->type), SCALAR(-1), arg_pointer(call->in, ARG_TOL));
}

const struct routine semidefinite_routine = {decode, {&job_method}, run,
                                             check,  glance,        .example = example};
