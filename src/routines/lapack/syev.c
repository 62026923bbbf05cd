/* The Hermitian eigenproblem: syev, syevd, syevr, sygv, sygvd and their complex forms. */
#include <math.h>
#include <stdlib.h>

#include "routines/lapack/check.h"
#include "routines/lapack/cholesky.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"

struct eigen {
    struct matrix values, vectors;
};

static bool wants_vectors(const struct args *in)
{
    return arg_flag(in, ARG_JOBZ) == 'V';
}

static bool is_generalized(const struct args *in)
{
    return arg_has(in, ARG_ITYPE);
}

static struct matrix upload_hermitian(struct job *job, const struct args *in)
{
    struct matrix a = dense_upload(job, contract_square(in, ARG_A));

    dense_make_diagonal_real(job, a);
    return a;
}

static double value_at(struct matrix values, int64_t index)
{
    return matrix_load(values, index, 0).re;
}

static int compare_places(const void *left, const void *right, void *values)
{
    int64_t i = *(const int64_t *)left, j = *(const int64_t *)right;
    double x = value_at(*(struct matrix *)values, i), y = value_at(*(struct matrix *)values, j);

    return x == y ? (i > j) - (i < j) : (x > y) - (x < y);
}

/* cuSOLVER leaves the eigenvalues of a cluster slightly out of order. */
static struct eigen sorted(struct job *job, struct eigen eigen, bool vectors)
{
    struct matrix found = dense_fetch(job, eigen.values);
    int64_t n = found.rows, in_order = 1;

    while (job_ok(job) && in_order < n &&
           value_at(found, in_order - 1) <= value_at(found, in_order))
        in_order++;
    if (in_order == n)
        return eigen;

    int64_t *places = job_host_memory(job, n * (int64_t)sizeof *places);
    struct matrix values = dense_host(job, found.type, n, 1);
    struct matrix moved = job_matrix(job, eigen.vectors.type, n, vectors ? n : 0);
    if (!job_ok(job))
        return eigen;
    for (int64_t i = 0; i < n; i++)
        places[i] = i;
    qsort_r(places, (size_t)n, sizeof *places, compare_places, &found);
    for (int64_t i = 0, begin = 0; i < n; i++) {
        matrix_store(values, i, 0, SCALAR(value_at(found, places[i])));
        if (vectors && (i + 1 == n || places[i + 1] != places[i] + 1)) {
            job_copy(job, matrix_cols(eigen.vectors, (struct range){places[begin], places[i] + 1}),
                     matrix_cols(moved, (struct range){begin, i + 1}));
            begin = i + 1;
        }
    }
    return (struct eigen){dense_upload(job, values), moved};
}

/* May overwrite `a`, of which the triangle counts. */
static struct eigen decompose(struct job *job, struct matrix a, bool vectors)
{
    struct eigen eigen = {job_matrix(job, type_real(a.type), a.rows, 1),
                          matrix_shaped(dense_stored(job, dense_lower(a)), SHAPE_FULL)};

    check_moderate(job, eigen.vectors);
    dense_solver(job, &(struct solver_call){SOLVER_SYEVD, .vectors = vectors, .a = eigen.vectors,
                                            .values = eigen.values});
    check_finite(job, eigen.values);
    if (vectors)
        check_finite(job, eigen.vectors);
    return sorted(job, eigen, vectors);
}

/* With B = l l', type 1 is inverse(l) A inverse(l') y = w y, and the others are l' A l y = w y. */
static struct eigen decompose_pair(struct job *job, int64_t type, struct matrix a, struct matrix l,
                                   bool vectors)
{
    void (*apply)(struct job *, struct matrix, struct matrix) =
        type == 1 ? dense_solve : dense_multiply;
    struct matrix left = type == 1 ? l : matrix_adjoint(l);
    struct matrix c = dense_hermitian(job, a);

    apply(job, left, c);
    apply(job, matrix_transpose(matrix_adjoint(left)), matrix_transpose(c));
    dense_make_diagonal_real(job, c);

    struct eigen eigen = decompose(job, matrix_shaped(c, SHAPE_LOWER), vectors);
    if (!vectors)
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
                                 struct cost *cost)
{
    struct matrix a = contract_square(in, ARG_A);
    enum status status = contract_screen(in,
                                         valid && arg_flag_in(in, ARG_JOBZ, "NV") &&
                                             arg_flag_in(in, ARG_UPLO, "UL") && matrix_valid(a),
                                         workspace(in));

    if (status != STATUS_OK)
        return status;
    if (!is_generalized(in) && a.rows <= CONTRACT_FIXED_SIGNS_ORDER)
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
    return STATUS_OK;
}

static enum status decode(const struct args *in, struct call *call)
{
    bool valid =
        !is_generalized(in) || (arg_int(in, ARG_ITYPE) >= 1 && arg_int(in, ARG_ITYPE) <= 3 &&
                                matrix_valid(contract_square(in, ARG_B)));

    return decode_common(in, valid, arg_int(in, ARG_N), &call->cost);
}

static void run(struct job *job, const struct args *in)
{
    struct matrix host_a = contract_square(in, ARG_A);
    struct matrix a = upload_hermitian(job, in);
    struct eigen eigen;

    if (wants_vectors(in))
        job_keep(job, host_a);
    if (is_generalized(in)) {
        struct matrix host_b = contract_square(in, ARG_B);
        struct matrix b = dense_upload(job, host_b);

        job_keep(job, host_b);

        struct matrix l = cholesky_factor(job, b);
        eigen = decompose_pair(job, arg_int(in, ARG_ITYPE), a, l, wants_vectors(in));
        cholesky_commit(job, l, host_b);
    } else {
        eigen = decompose(job, a, wants_vectors(in));
    }
    if (wants_vectors(in))
        dense_commit(job, eigen.vectors, matrix_shaped(host_a, SHAPE_FULL));
    dense_commit(job, eigen.values, contract_vector(in, ARG_W, eigen.values.type, a.rows));
    contract_succeed(job, in, workspace(in));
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
    return decode_common(in, valid, count, &call->cost);
}

/* Which of the ascending eigenvalues are asked for. */
static struct range chosen(struct job *job, const struct args *in, struct matrix values)
{
    if (arg_flag(in, ARG_RANGE) == 'A')
        return dense_first(values.rows);
    if (arg_flag(in, ARG_RANGE) == 'I')
        return (struct range){arg_int(in, ARG_IL) - 1, arg_int(in, ARG_IU)};

    struct matrix host = dense_fetch(job, values);
    struct range range = {0, 0};
    if (!job_ok(job))
        return range;

    double noise = 16 * check_epsilon(in->type) *
                   max_real(fabs(value_at(host, 0)), fabs(value_at(host, host.rows - 1)));
    for (int64_t i = 0; i < host.rows; i++) {
        double value = value_at(host, i);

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
    struct matrix a = upload_hermitian(job, in);

    if (wants_vectors(in) && arg_flag(in, ARG_RANGE) == 'A')
        job_expect(job, arg_matrix(in, ARG_Z, n, n));

    struct eigen eigen = decompose(job, a, wants_vectors(in));
    struct range range = chosen(job, in, eigen.values);
    int64_t found = range_size(range);

    if (wants_vectors(in))
        dense_commit(job, matrix_cols(eigen.vectors, range), arg_matrix(in, ARG_Z, n, found));
    dense_commit(job, matrix_rows(eigen.values, range),
                 contract_vector(in, ARG_W, eigen.values.type, found));
    if (!job_ok(job))
        return;
    arg_set_int_at(in, ARG_FOUND, 0, found);
    /* LAPACK gives supports only when all vectors are asked for. Any row of these may be nonzero.
     */
    if (wants_vectors(in) && found == n && arg_flag(in, ARG_RANGE) != 'V') {
        for (int64_t i = 0; i < 2 * n; i++)
            arg_set_int_at(in, ARG_ISUPPZ, i, i % 2 ? n : 1);
    }
    contract_succeed(job, in, workspace(in));
}

const struct family syev_family = {decode, run};
const struct family syevr_family = {range_decode, range_run};
