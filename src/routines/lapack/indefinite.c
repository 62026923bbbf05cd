/* sytrf, sysv, sytrs and sytri, and their Hermitian forms. An upper triangle is treated as the
 * lower one of the matrix with its rows and columns reversed. */
#include "routines/lapack/indefinite.h"

#include "base/names.h"
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/residual.h"

static bool is_hermitian(const struct args *in)
{
    return routine_name(in->routine)[0] == 'h';
}

static enum form form_of(const struct args *in)
{
    return is_hermitian(in) ? FORM_HERMITIAN : FORM_SYMMETRIC;
}

static bool is_upper(const struct args *in)
{
    return arg_shape(in) == SHAPE_UPPER;
}

/* An index of the caller's as one of the lower triangle, and the other way round. */
static int64_t turned(const struct args *in, int64_t index)
{
    return is_upper(in) ? arg_int(in, ARG_N) - 1 - index : index;
}

static struct matrix turned_matrix(struct job *job, const struct args *in, struct matrix m)
{
    if (!is_upper(in))
        return m;

    struct order reversed = order_make(job, m.rows, true);
    return order_gather(job, m, reversed, reversed);
}

static struct matrix upload_triangle(struct job *job, const struct args *in)
{
    struct matrix a = dense_upload(job, contract_square(in, ARG_A));

    if (is_hermitian(in))
        dense_make_diagonal_real(job, a);
    return a;
}

/* For each row, the size of the element by which its block of D is divided. Gives STATUS_INFO for
 * a zero, and STATUS_RANGE for one that is unsafe to square. */
static struct matrix divisors(struct job *job, const struct ldl *ldl)
{
    struct matrix diagonal = dense_fetch_later(job, dense_diagonal(ldl->on.a));
    struct matrix beside = dense_fetch(job, ldl->on.beside);

    for (int64_t i = 0; job_ok(job) && i < diagonal.rows; i++) {
        int64_t partner = *matrix_word(ldl->pivots, i, PIVOT_PARTNER);
        double size =
            scalar_size(matrix_load(partner == i ? diagonal : beside, min_int(i, partner), 0));

        job_check(job, size == 0 ? STATUS_INFO : STATUS_OK);
        check_size(job, diagonal.type, size);
        matrix_store(diagonal, i, 0, SCALAR(size));
    }
    return diagonal;
}

/* The diagonal of A says nothing of a pivot's scale, since it may be zero. */
static void check_pivot_cancellation(struct job *job, struct ldl ldl)
{
    struct matrix sizes = divisors(job, &ldl);

    ldl.on.to = job_matrix(job, TYPE_D, sizes.rows, 1);
    ldl_run(job, &ldl, TASK_LDL_LARGEST_TERMS);

    struct matrix terms = dense_fetch(job, ldl.on.to);
    for (int64_t i = 0; job_ok(job) && i < sizes.rows; i++) {
        int64_t partner = *matrix_word(ldl.pivots, i, PIVOT_PARTNER);
        double term = sqrt(matrix_load(terms, i, 0).re) * sqrt(matrix_load(terms, partner, 0).re);

        if (matrix_load(sizes, i, 0).re <= check_pivot_noise(ldl.on.a) * term)
            job_check(job, STATUS_INFO);
    }
}

static struct factor image_of(const struct ldl *ldl, struct matrix product)
{
    return (struct factor){FORM_IMAGE, ldl->on.a, .extra = product};
}

/* The errors are a share of L D, which is what the U of an LU factorization would be. */
static void check_factors(struct job *job, const struct ldl *ldl, struct factor before,
                          struct matrix probes)
{
    struct factor l = factor_of(FORM_UNIT, ldl_lower(ldl));
    struct factor d = image_of(ldl, ldl_apply(job, ldl, TASK_LDL_MULTIPLY, probes));
    struct identity is = {ldl->done,
                          ldl->done,
                          ldl->done,
                          TERM(before),
                          {TERM(image_of(ldl, ldl_multiply(job, ldl, probes)))}};

    residual_check(job, residual_of(job, is, probes, residual_size(job, TERM(l, d), probes)),
                   check_elimination_tolerance(l.m));
}

static struct ldl factor(struct job *job, const struct args *in)
{
    struct matrix a = upload_triangle(job, in), probes = residual_probes(job, a.type, a.rows);
    struct factor before = residual_image(job, factor_of(form_of(in), a), probes);

    check_finite(job, before.extra);

    struct ldl ldl = ldl_begin(job, turned_matrix(job, in, a), is_hermitian(in), is_upper(in));
    while (ldl_factor_panel(job, &ldl))
        continue;
    check_pivot_cancellation(job, ldl);
    if (job_ok(job))
        check_factors(job, &ldl, before, probes);
    return ldl;
}

static struct matrix solve(struct job *job, const struct ldl *ldl, struct matrix host_b)
{
    if (matrix_is_empty(host_b))
        return host_b;

    struct matrix x = ldl_solve(job, ldl, dense_upload(job, host_b));
    check_finite(job, x);
    return x;
}

/* `held` counts the squares on the card. */
static enum status screen(struct call *call, int held)
{
    struct matrix a = call->operands[OPERAND_A].read, b = contract_right_sides(call->in);

    call->operands[OPERAND_B] = operand_inout(b);
    contract_needs(call,
                   contract_whole_bytes(a) * (held + is_upper(call->in)) + 4 * matrix_bytes(b),
                   SOLVER_NONE, a);
    return contract_screen(call, (struct workspace){0}) ?: ldl_unless_huge(a.rows);
}

static void add_solve(struct call *call, enum phase_kind kind)
{
    struct matrix b = contract_right_sides(call->in);

    cost_add(&call->cost, kind, matrix_elements(b) * (double)b.rows, b.rows, b.cols, 2 * b.rows);
}

static enum status factor_decode(const struct args *in, struct call *call)
{
    call->operands[OPERAND_A] = operand_inout(contract_square(in, ARG_A));
    cost_add_square(&call->cost, PHASE_LDL, 1.0 / 6, arg_int(in, ARG_N));
    add_solve(call, PHASE_SOLVE);
    return screen(call, 1 + is_upper(in));
}

static void factor_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct ldl ldl = factor(job, in);
    struct matrix x = solve(job, &ldl, contract_right_sides(in));

    ldl_run(job, &ldl, TASK_LDL_TO_LAPACK);
    dense_commit(job, turned_matrix(job, in, ldl.on.a), contract_square(in, ARG_A));
    dense_commit(job, x, contract_right_sides(in));
    for (int64_t i = 0; job_ok(job) && i < ldl.done; i++) {
        int64_t partner = *matrix_word(ldl.pivots, i, PIVOT_PARTNER);
        int64_t row = turned(in, *matrix_word(ldl.pivots, max_int(i, partner), PIVOT_SWAP)) + 1;

        arg_set_int_at(in, ARG_IPIV, turned(in, i), partner == i ? row : -row);
    }
    contract_succeed(job, in, (struct workspace){0});
}

/* Reads the caller's pivots into words, unless those are empty. Returns whether sytrf can have made
 * them. */
static bool read_pivots(const struct args *in, struct matrix words)
{
    for (int64_t k = 0, n = arg_int(in, ARG_N); k < n; k++) {
        int64_t first = k, pivot = arg_int_at(in, ARG_IPIV, turned(in, k));

        if (pivot < -n || pivot > n || pivot == 0 ||
            (pivot < 0 && (++k == n || arg_int_at(in, ARG_IPIV, turned(in, k)) != pivot)))
            return false;

        int64_t other = turned(in, (pivot < 0 ? -pivot : pivot) - 1);
        if (other < k)
            return false;
        for (int64_t i = first; !matrix_is_empty(words) && i <= k; i++) {
            *matrix_word(words, i, PIVOT_SWAP) = i == k ? other : i;
            *matrix_word(words, i, PIVOT_PARTNER) = first + k - i;
        }
    }
    return true;
}

struct ldl indefinite_upload_factors(struct job *job, const struct args *in)
{
    struct matrix a = upload_triangle(job, in);

    check_finite(job, a);

    struct ldl ldl = ldl_begin(job, turned_matrix(job, in, a), is_hermitian(in), is_upper(in));
    if (job_ok(job) && !read_pivots(in, ldl.pivots))
        job_check(job, STATUS_OPTION);
    ldl_advance(job, &ldl, a.rows);
    job_upload(job, ldl.pivots, ldl.on.pivots);
    ldl_run(job, &ldl, TASK_LDL_FROM_LAPACK);
    divisors(job, &ldl);
    return ldl;
}

static enum status solve_decode(const struct args *in, struct call *call)
{
    call->operands[OPERAND_A].read = contract_square(in, ARG_A);
    add_solve(call, PHASE_SOLVE_LDL);
    return screen(call, 1);
}

static void solve_run(struct job *job, const struct call *call)
{
    struct ldl ldl = indefinite_upload_factors(job, call->in);
    struct matrix host_b = contract_right_sides(call->in);

    dense_commit(job, solve(job, &ldl, host_b), host_b);
    contract_succeed(job, call->in, (struct workspace){0});
}

static enum status inverse_decode(const struct args *in, struct call *call)
{
    call->operands[OPERAND_A] = operand_inout(contract_square(in, ARG_A));
    cost_add_square(&call->cost, PHASE_INVERT_LDL, 1.0 / 3, arg_int(in, ARG_N));
    return screen(call, 4);
}

/* X A = I for the triangle that the caller gets, relative to |X| |A|. */
static void check_inverse(struct job *job, const struct ldl *ldl, struct factor x)
{
    struct matrix probes = residual_probes(job, x.m.type, x.m.rows);
    struct factor a = image_of(ldl, ldl_multiply(job, ldl, probes));
    double scale = residual_size(job, TERM(x), probes) * check_norm(job, a.extra);
    struct identity is = {ldl->done, ldl->done, ldl->done, TERM_ONE, {TERM(x, a)}};

    residual_check(job, residual_of(job, is, probes, scale / sqrt((double)ldl->done)),
                   check_elimination_tolerance(x.m));
}

/* With a pivot that is rounding noise, the product's terms cancel where LAPACK's do not. */
static void inverse_run(struct job *job, const struct call *call)
{
    struct matrix host = contract_square(call->in, ARG_A);
    struct ldl ldl = indefinite_upload_factors(job, call->in);

    check_pivot_cancellation(job, ldl);

    struct matrix x = matrix_shaped(ldl_inverse(job, &ldl), host.shape);
    if (is_hermitian(call->in))
        dense_make_diagonal_real(job, x);
    check_inverse(job, &ldl, factor_of(form_of(call->in), x));
    dense_commit(job, x, host);
    contract_succeed(job, call->in, (struct workspace){0});
}

static struct factor product_of(const struct args *in, struct matrix factors)
{
    return (struct factor){FORM_LDL, factors, .pivots = {arg_pointer(in, ARG_IPIV), in->int_bytes},
                           .hermitian = is_hermitian(in)};
}

static bool solve_check(const struct result *result)
{
    return result_is_solution(result, TERM(product_of(result->in, result->a.now)));
}

static bool factor_check(const struct result *result)
{
    int64_t n = result->a.now.rows;
    struct identity is = {n,
                          n,
                          2 * n,
                          TERM(factor_of(form_of(result->in), result->a.before)),
                          {TERM(product_of(result->in, result->a.now))}};

    return read_pivots(result->in, (struct matrix){0}) && probe_elementwise(&result->probe, is) &&
           (matrix_is_empty(result->b.now) || solve_check(result));
}

static bool inverse_check(const struct result *result)
{
    struct factor x = factor_of(form_of(result->in), result->a.now);
    struct factor a = product_of(result->in, result->a.before);

    return result_is_equal(result, probe_norm(&result->probe, x) * probe_norm(&result->probe, a),
                           x.m.rows, TERM_ONE, TERM(x, a));
}

void indefinite_example(const struct call *call)
{
    const struct args *in = call->in;

    for (int64_t i = 0, n = arg_int(in, ARG_N); i < n; i++)
        arg_set_int_at(in, ARG_IPIV, turned(in, i), turned(in, (i + n) / 2) + 1);
}

/* Without the identity the noise is indefinite, and needs pivots of both orders. */
static void factor_example(const struct call *call)
{
    struct matrix a = call->operands[OPERAND_A].read;

    for (int64_t i = 0; i < a.rows; i++)
        matrix_store(a, i, i, SCALAR(matrix_load(a, i, i).re - 1));
}

const struct routine ldl_factor_routine = {
    factor_decode, {&job_method}, factor_run, factor_check, .example = factor_example};
const struct routine ldl_solve_routine = {
    solve_decode,      {&job_method}, solve_run, solve_check, .example = indefinite_example,
    .small_order = 200};
const struct routine ldl_inverse_routine = {
    inverse_decode, {&job_method}, inverse_run, inverse_check, .example = indefinite_example};
