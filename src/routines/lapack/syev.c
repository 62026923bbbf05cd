/* The Hermitian eigenproblem: syev, syevd, syevr, syevx, sygv, sygvd, sygvx and their complex
 * forms. */
#include <math.h>

#include "routines/lapack/check.h"
#include "routines/lapack/cholesky.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/eigen.h"
#include "routines/lapack/signs.h"

static bool wants_vectors(const struct args *in)
{
    return arg_flag(in, ARG_JOBZ) == 'V';
}

static bool is_generalized(const struct args *in)
{
    return arg_has(in, ARG_ITYPE);
}

static struct eigen_request request(const struct args *in)
{
    enum tridiagonal_method method = arg_has(in, ARG_LIWORK) ? TRIDIAGONAL_DIVIDE : TRIDIAGONAL_QR;

    if (arg_has(in, ARG_RANGE))
        method = TRIDIAGONAL_MRRR;
    return (struct eigen_request){in, arg_shape(in),
                                  wants_vectors(in) ? method : TRIDIAGONAL_VALUES};
}

static struct matrix upload_triangle(struct job *job, const struct args *in)
{
    struct matrix a = dense_upload(job, contract_square(in, ARG_A));

    dense_make_diagonal_real(job, a);
    return a;
}

/* With B = l l', type 1 is inverse(l) A inverse(l') y = w y, and the others are l' A l y = w y. */
static struct eigen decompose_pair(struct job *job, const struct args *in, struct matrix a,
                                   struct matrix l)
{
    int64_t type = arg_int(in, ARG_ITYPE);
    void (*apply)(struct job *, struct matrix, struct matrix) =
        type == 1 ? dense_solve : dense_multiply;
    struct matrix left = type == 1 ? l : matrix_adjoint(l);
    struct matrix c = dense_hermitian(job, a);

    apply(job, left, c);
    apply(job, matrix_transpose(matrix_adjoint(left)), matrix_transpose(c));

    struct eigen eigen = eigen_decompose(job, request(in), dense_hermitian_part(job, c), c);
    if (!wants_vectors(in))
        return eigen;
    if (type == 3)
        dense_multiply(job, l, eigen.vectors);
    else
        dense_solve(job, matrix_adjoint(l), eigen.vectors);
    check_finite(job, eigen.vectors);
    return eigen;
}

/* Where that many vectors go; empty if none are wanted. */
static struct matrix vectors_of(const struct args *in, int64_t count)
{
    return arg_matrix(in, arg_has(in, ARG_Z) ? ARG_Z : ARG_A,
                      wants_vectors(in) ? arg_int(in, ARG_N) : 0, wants_vectors(in) ? count : 0);
}

static struct workspace workspace(const struct args *in)
{
    double n = (double)arg_int(in, ARG_N);
    bool complex = type_is_complex(in->type);

    if (arg_has(in, ARG_IFAIL))
        return (struct workspace){.work =
                                      n <= 1 && !is_generalized(in) ? 1 : (complex ? 2 : 8) * n};
    if (arg_has(in, ARG_RANGE))
        return (struct workspace){(complex ? 2 : 26) * n, complex ? 24 * n : 0, 10 * n};
    if (!arg_has(in, ARG_LIWORK))
        return (struct workspace){.work = (complex ? 2 : 3) * n - 1};
    if (n <= 1)
        return (struct workspace){1, complex ? 1 : 0, 1};
    if (!wants_vectors(in))
        return (struct workspace){(complex ? n : 2 * n) + 1, complex ? n : 0, 1};
    if (complex)
        return (struct workspace){2 * n + n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n};
    return (struct workspace){1 + 6 * n + 2 * n * n, 0, 3 + 5 * n};
}

/* What all these routines share. `count` is the number of eigenvalues that is asked for. */
static enum status decode_common(const struct args *in, int64_t count, struct call *call)
{
    struct cost *cost = &call->cost;
    struct matrix a = contract_square(in, ARG_A), z = vectors_of(in, count);
    int64_t n = a.rows, type = arg_int_or(in, ARG_ITYPE, 1);

    if (type < 1 || type > 3)
        return STATUS_INVALID;
    call->operands[OPERAND_A].read = a;
    call->operands[OPERAND_B] = operand_inout(contract_square(in, ARG_B));
    call->operands[arg_has(in, ARG_Z) ? OPERAND_C : OPERAND_A].written = z;
    cost_add_square(cost, PHASE_TRIDIAGONAL, 2.0 / 3, n);
    cost_add(cost, arg_has(in, ARG_Z) ? PHASE_SELECTED_VECTORS : PHASE_SYMMETRIC_VECTORS,
             matrix_elements(z) * (double)n * 5 / 3, n, z.cols, z.cols);
    if (!arg_has(in, ARG_LIWORK) && count == n)
        cost_add(cost, PHASE_ROTATIONS, matrix_elements(z) * (double)n * 2, n, n, n);
    if (is_generalized(in)) {
        cost_add_square(cost, PHASE_CHOLESKY, 1.0 / 6, n);
        cost_add(cost, PHASE_REDUCE_PAIR, matrix_elements(a) * (double)(n + z.cols), n, n, n);
    }
    contract_needs(call, contract_whole_bytes(a) * (is_generalized(in) ? 4 : 2), SOLVER_SYEVD, a);
    call->solver.vectors = wants_vectors(in);
    return contract_screen(call, workspace(in))
               ?: is_generalized(in) ? STATUS_OK
                                     : contract_unless_tiny(a.rows);
}

static enum status decode(const struct args *in, struct call *call)
{
    return decode_common(in, arg_int(in, ARG_N), call);
}

/* A generalized problem's B is overwritten with its factor. */
static struct eigen decompose(struct job *job, const struct args *in)
{
    struct matrix a = upload_triangle(job, in);

    if (!is_generalized(in))
        return eigen_decompose(job, request(in), dense_hermitian(job, a),
                               matrix_shaped(a, SHAPE_FULL));

    struct matrix host_b = contract_square(in, ARG_B);
    struct matrix l = cholesky_factor(job, dense_upload(job, host_b), host_b);
    struct eigen eigen = decompose_pair(job, in, a, l);

    cholesky_commit(job, l, host_b);
    return eigen;
}

static void commit_vectors(struct job *job, struct matrix vectors, struct matrix host)
{
    signs_fix(job, vectors, (struct matrix){0}, 0);
    dense_commit(job, vectors, host);
}

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct eigen eigen = decompose(job, in);

    if (wants_vectors(in))
        commit_vectors(job, eigen.vectors, vectors_of(in, arg_int(in, ARG_N)));
    if (job_ok(job))
        contract_write_vector(in, ARG_W, eigen.values);
    contract_succeed(job, in, workspace(in));
}

static enum status glance(const struct call *call)
{
    return cholesky_glance(call->operands[OPERAND_B].read);
}

static struct matrix found_values(const struct args *in)
{
    return contract_vector(in, ARG_W, type_real(in->type),
                           arg_int_or(in, ARG_FOUND, arg_int(in, ARG_N)));
}

/* A matrix with NaN has no vectors to speak of, though LAPACK may report success. */
static void normalize(const struct call *call)
{
    struct matrix values = found_values(call->in);

    if (isfinite(factor_peak(values)))
        signs_fix_on_host(vectors_of(call->in, values.rows), (struct matrix){0}, 0);
}

static double bound(const struct args *in, enum arg_name name)
{
    return arg_scalar(in, name, type_real(in->type)).re;
}

static enum status range_decode(const struct args *in, struct call *call)
{
    int64_t n = arg_int(in, ARG_N);
    int64_t count = n;
    bool valid = true;

    if (arg_flag(in, ARG_RANGE) == 'V') {
        valid = (n == 0 || bound(in, ARG_VL) < bound(in, ARG_VU));
        count = 1; /* not known, and the CPU gains most from few */
    } else if (arg_flag(in, ARG_RANGE) == 'I' && n > 0) {
        int64_t low = arg_int(in, ARG_IL);
        int64_t high = arg_int(in, ARG_IU);

        valid = low >= 1 && low <= high && high <= n;
        count = valid ? high - low + 1 : 0;
    }
    return valid ? decode_common(in, count, call) : STATUS_INVALID;
}

/* Which of the ascending eigenvalues are asked for. */
static struct range chosen(struct job *job, const struct args *in, struct matrix values)
{
    if (arg_flag(in, ARG_RANGE) == 'A')
        return dense_first(values.rows);
    if (arg_flag(in, ARG_RANGE) == 'I')
        return (struct range){arg_int(in, ARG_IL) - 1, arg_int(in, ARG_IU)};

    struct range range = {0, 0};
    if (!job_ok(job))
        return range;

    double noise =
        16 * check_epsilon(in->type) *
        max_real(fabs(eigen_value(values, 0)), fabs(eigen_value(values, values.rows - 1)));
    for (int64_t i = 0; i < values.rows; i++) {
        double value = eigen_value(values, i);

        /* Rounding would decide the count, and z may have room only for the CPU's. */
        if (fabs(value - bound(in, ARG_VL)) <= noise || fabs(value - bound(in, ARG_VU)) <= noise)
            job_check(job, STATUS_INFO);
        range.begin += value <= bound(in, ARG_VL);
        range.end += value <= bound(in, ARG_VU);
    }
    return range;
}

static void range_run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    int64_t n = arg_int(in, ARG_N);
    struct eigen eigen = decompose(job, in);
    struct range range = chosen(job, in, eigen.values);
    int64_t found = range_size(range);

    if (wants_vectors(in))
        commit_vectors(job, matrix_cols(eigen.vectors, range), vectors_of(in, found));
    if (!job_ok(job))
        return;
    contract_write_vector(in, ARG_W, matrix_rows(eigen.values, range));
    arg_set_int_at(in, ARG_FOUND, 0, found);
    for (int64_t i = 0; arg_has(in, ARG_IFAIL) && wants_vectors(in) && i < found; i++)
        arg_set_int_at(in, ARG_IFAIL, i, 0);
    /* LAPACK gives supports only when all vectors are asked for. Any row of these may be nonzero.
     */
    if (arg_has(in, ARG_ISUPPZ) && wants_vectors(in) && found == n &&
        arg_flag(in, ARG_RANGE) != 'V') {
        for (int64_t i = 0; i < 2 * n; i++)
            arg_set_int_at(in, ARG_ISUPPZ, i, i % 2 ? n : 1);
    }
    contract_succeed(job, in, workspace(in));
}

/* With b = l l' and unitary y, x is l y for type 3 and inverse(l') y for the others, whose errors
 * therefore grow with the condition of l. */
static bool is_generalized_basis(const struct result *result, struct factor a,
                                 struct matrix vectors, struct factor w)
{
    const struct probe *probe = &result->probe;
    struct factor b = factor_of(FORM_HERMITIAN, result->b.before);
    struct factor x = factor_plain(vectors), adjoint = factor_adjoint(x);
    int64_t type = arg_int(result->in, ARG_ITYPE), n = vectors.rows, count = vectors.cols;
    double a_norm = probe_norm(probe, a), b_norm = probe_norm(probe, b);

    if (type == 3)
        return (count < n || result_is_equal(result, b_norm, n, TERM(b), TERM(x, adjoint))) &&
               result_is_equal(result, a_norm * b_norm, count, TERM(w), TERM(adjoint, a, x));

    double x_norm = probe_norm(probe, x), condition = x_norm * sqrt(b_norm);
    if (!result_is_equal(result, condition * condition, count, TERM_ONE, TERM(adjoint, b, x)))
        return false;
    if (type == 1)
        return result_is_equal(result, a_norm * x_norm * x_norm * condition, count, TERM(w),
                               TERM(adjoint, a, x));
    if (count == n)
        return result_is_equal(result, a_norm * condition * condition * condition, n, TERM(a),
                               TERM(x, w, adjoint));
    return probe_normwise(probe, a_norm * b_norm * x_norm * condition,
                          (struct identity){n, count, n, TERM(a, b, x), {TERM(x, w)}});
}

static double hermitian_frobenius(struct matrix t)
{
    double squares = 2 * factor_squares(dense_strict(t));

    for (int64_t i = 0; i < t.rows; i++)
        squares += matrix_load(t, i, i).re * matrix_load(t, i, i).re;
    return sqrt(squares);
}

static bool check(const struct result *result)
{
    const struct args *in = result->in;
    struct factor a = factor_of(FORM_HERMITIAN, result->a.before),
                  w = factor_of(FORM_DIAGONAL, found_values(in));
    struct matrix z = vectors_of(in, w.m.rows);

    if (!result_is_sorted(w.m, 1))
        return false;
    if (is_generalized(in))
        return cholesky_holds(&result->probe, result->b) &&
               (matrix_is_empty(z) || is_generalized_basis(result, a, z, w));
    if (wants_vectors(in))
        return result_is_orthonormal(result, z) &&
               result_is_invariant(result, probe_norm(&result->probe, a), a, z, w);

    double norm = hermitian_frobenius(a.m);
    return w.m.rows < a.m.rows ||
           (result_has_trace(result, w.m, norm) && result_has_norm(result, w.m, norm));
}

static void range_example(const struct call *call)
{
    scalar_store(type_real(call->in->type), SCALAR(0), arg_pointer(call->in, ARG_ABSTOL));
}

const struct routine syev_routine = {decode, {&job_method}, run,
                                     check,  glance,        .normalize = normalize};
const struct routine syev_range_routine = {
    range_decode, {&job_method}, range_run, check, glance, normalize, .example = range_example};
