/* The Hermitian eigenproblem: syev, syevd, syevr, sygv, sygvd and their complex forms. */
#include <math.h>

#include "routines/lapack/check.h"
#include "routines/lapack/cholesky.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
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

static struct eigen decompose(struct job *job, const struct args *in, struct matrix triangle)
{
    return eigen_decompose(job, request(in), dense_hermitian(job, triangle),
                           matrix_shaped(triangle, SHAPE_FULL));
}

static double value_at(struct matrix values, int64_t index)
{
    return matrix_load(values, index, 0).re;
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

static struct workspace workspace(const struct args *in)
{
    double n = (double)arg_int(in, ARG_N);
    bool complex = type_is_complex(in->type);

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
static enum status decode_common(const struct args *in, bool valid, int64_t count,
                                 struct call *call)
{
    struct cost *cost = &call->cost;
    struct matrix a = contract_square(in, ARG_A);
    enum status status = contract_screen(in,
                                         valid && arg_flag_in(in, ARG_JOBZ, "NV") &&
                                             arg_flag_in(in, ARG_UPLO, "UL") && matrix_valid(a),
                                         workspace(in));

    if (status != STATUS_OK)
        return status;
    if (!is_generalized(in) && a.rows <= CONTRACT_CPU_ORDER)
        return STATUS_SMALL;

    struct matrix z = matrix_make(a.type, NULL, a.rows, wants_vectors(in) ? count : 0, a.ld);
    double b_bytes = is_generalized(in) ? matrix_bytes(a) : 0;
    cost_start(cost, matrix_bytes(a) + b_bytes, matrix_bytes(z) + b_bytes);
    cost_add(cost, PHASE_TRIDIAGONAL, a.type, cost_cube(a.rows) * 2 / 3);
    cost_add(cost, PHASE_SYMMETRIC_VECTORS, z.type, matrix_elements(z) * (double)a.rows * 5 / 3);
    if (!arg_has(in, ARG_LIWORK))
        cost_add(cost, PHASE_ROTATIONS, z.type, matrix_elements(z) * (double)a.rows * 2);
    if (is_generalized(in)) {
        cost_add(cost, PHASE_CHOLESKY, a.type, cost_cube(a.rows) / 6);
        cost_add(cost, PHASE_REDUCE_PAIR, a.type, matrix_elements(a) * (double)(a.rows + z.cols));
    }
    contract_needs(call, contract_whole_bytes(a) * (is_generalized(in) ? 4 : 2), SOLVER_SYEVD, a);
    call->solver.vectors = wants_vectors(in);
    return STATUS_OK;
}

static enum status decode(const struct args *in, struct call *call)
{
    bool valid =
        !is_generalized(in) || (arg_int(in, ARG_ITYPE) >= 1 && arg_int(in, ARG_ITYPE) <= 3 &&
                                matrix_valid(contract_square(in, ARG_B)));

    return decode_common(in, valid, arg_int(in, ARG_N), call);
}

static void commit_vectors(struct job *job, struct matrix vectors, struct matrix host)
{
    signs_fix(job, vectors, (struct matrix){0}, 0);
    dense_commit(job, vectors, host);
}

static void run(struct job *job, const struct args *in)
{
    struct matrix host_a = contract_square(in, ARG_A);
    struct matrix a = upload_triangle(job, in);
    struct eigen eigen;

    if (wants_vectors(in))
        job_keep(job, host_a);
    if (is_generalized(in)) {
        struct matrix host_b = contract_square(in, ARG_B);
        struct matrix b = dense_upload(job, host_b);

        job_keep(job, host_b);

        struct matrix l = cholesky_factor(job, b, host_b);
        eigen = decompose_pair(job, in, a, l);
        cholesky_commit(job, l, host_b);
    } else {
        eigen = decompose(job, in, a);
    }
    if (wants_vectors(in))
        commit_vectors(job, eigen.vectors, matrix_shaped(host_a, SHAPE_FULL));
    if (job_ok(job))
        contract_write_vector(in, ARG_W, eigen.values);
    contract_succeed(job, in, workspace(in));
}

static enum status glance(const struct args *in)
{
    return is_generalized(in) ? cholesky_glance(contract_square(in, ARG_B)) : STATUS_OK;
}

/* A matrix with NaN has no vectors to speak of, though LAPACK may report success. */
static void normalize(const struct args *in)
{
    int64_t n = arg_int(in, ARG_N), found = arg_int_or(in, ARG_FOUND, n);
    struct matrix values = contract_vector(in, ARG_W, type_real(in->type), found);
    bool has_vectors = wants_vectors(in);

    for (int64_t i = 0; i < found; i++)
        has_vectors &= isfinite(value_at(values, i));
    if (has_vectors)
        signs_fix_on_host(arg_matrix(in, arg_has(in, ARG_Z) ? ARG_Z : ARG_A, n, found),
                          (struct matrix){0}, 0);
}

static double bound(const struct args *in, enum arg_name name)
{
    return arg_scalar(in, name, type_real(in->type)).re;
}

static enum status range_decode(const struct args *in, struct call *call)
{
    int64_t n = arg_int(in, ARG_N);
    int64_t count = n;
    bool valid = arg_flag_in(in, ARG_RANGE, "AVI") &&
                 matrix_valid(arg_matrix(in, ARG_Z, wants_vectors(in) ? n : 0, 0));

    if (arg_flag(in, ARG_RANGE) == 'V') {
        valid = valid && (n == 0 || bound(in, ARG_VL) < bound(in, ARG_VU));
        count = 1; /* not known, and the CPU gains most from few */
    } else if (arg_flag(in, ARG_RANGE) == 'I' && n > 0) {
        int64_t low = arg_int(in, ARG_IL);
        int64_t high = arg_int(in, ARG_IU);

        valid = valid && low >= 1 && low <= high && high <= n;
        count = valid ? high - low + 1 : 0;
    }
    return decode_common(in, valid, count, call);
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

    double noise = 16 * check_epsilon(in->type) *
                   max_real(fabs(value_at(values, 0)), fabs(value_at(values, values.rows - 1)));
    for (int64_t i = 0; i < values.rows; i++) {
        double value = value_at(values, i);

        /* Rounding would decide the count, and z may have room only for the CPU's. */
        if (fabs(value - bound(in, ARG_VL)) <= noise || fabs(value - bound(in, ARG_VU)) <= noise)
            job_check(job, STATUS_INFO);
        range.begin += value <= bound(in, ARG_VL);
        range.end += value <= bound(in, ARG_VU);
    }
    return range;
}

static void range_run(struct job *job, const struct args *in)
{
    int64_t n = arg_int(in, ARG_N);
    struct matrix a = upload_triangle(job, in);

    if (wants_vectors(in) && arg_flag(in, ARG_RANGE) == 'A')
        job_expect(job, arg_matrix(in, ARG_Z, n, n));

    struct eigen eigen = decompose(job, in, a);
    struct range range = chosen(job, in, eigen.values);
    int64_t found = range_size(range);

    if (wants_vectors(in))
        commit_vectors(job, matrix_cols(eigen.vectors, range), arg_matrix(in, ARG_Z, n, found));
    if (!job_ok(job))
        return;
    contract_write_vector(in, ARG_W, matrix_rows(eigen.values, range));
    arg_set_int_at(in, ARG_FOUND, 0, found);
    /* LAPACK gives supports only when all vectors are asked for. Any row of these may be nonzero.
     */
    if (wants_vectors(in) && found == n && arg_flag(in, ARG_RANGE) != 'V') {
        for (int64_t i = 0; i < 2 * n; i++)
            arg_set_int_at(in, ARG_ISUPPZ, i, i % 2 ? n : 1);
    }
    contract_succeed(job, in, workspace(in));
}

const struct family syev_family = {decode, run, glance, normalize};
const struct family syevr_family = {range_decode, range_run, .normalize = normalize};
