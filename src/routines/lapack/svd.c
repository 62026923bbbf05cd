#include "routines/lapack/svd.h"

#include <math.h>

#include "routines/lapack/check.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/residual.h"
#include "routines/lapack/scales.h"

/* Below this size gesvd is as fast as gesvdp. */
enum { POLAR_LEAST_SIZE = 8 };

static bool is_descending(struct matrix values)
{
    return result_is_sorted(values, -1) && matrix_load(values, values.rows - 1, 0).re >= 0;
}

/* Without vectors, all that can be tested is that the values keep the Frobenius norm. */
static bool is_accurate(struct job *job, struct matrix a, struct svd svd, bool vectors)
{
    if (!job_ok(job) || !is_descending(svd.values))
        return false;
    if (vectors)
        return residual_is_spectral(job, factor_plain(a), svd.u, svd.values, svd.v);

    double squares = 0, norm = check_norm(job, a);
    for (int64_t i = 0; job_ok(job) && i < a.rows; i++)
        squares += scalar_square(matrix_load(svd.values, i, 0));
    return fabs(sqrt(squares) - norm) <= check_tolerance(a) * norm;
}

/* R's columns are as long as the tall matrix's. That one's small rows matter only if too few are
 * large, which makes some of R's small too. */
static bool is_graded(struct job *job, struct matrix r, struct matrix sample)
{
    struct scales scales = scales_of_rows(job, matrix_transpose(r));

    if (scales.small_rows == 0) {
        if (sample.rows > r.rows && scales_of_rows(job, r).small_rows == 0)
            return false;
        scales = scales_of_sample(job, sample);
        if (scales.small_rows == 0 || sample.rows - scales.zero_rows - scales.small_rows >= r.rows)
            return false;
    }
    check_size(job, r.type, scales.smallest);
    return true;
}

static struct svd by_iteration(struct job *job, struct solver_call call, struct matrix a)
{
    call.op = SOLVER_GESVD;
    job_copy(job, a, call.a);
    dense_solver(job, &call);

    struct svd svd = {dense_fetch(job, call.values), call.u, call.v};
    if (call.vectors)
        svd.v = dense_copy(job, matrix_adjoint(call.v));
    if (!is_accurate(job, a, svd, call.vectors))
        job_check(job, STATUS_INACCURATE);
    return svd;
}

/* gesvd is LAPACK's method. It keeps the small values if rows and columns fall in size. */
static struct svd by_sorted_iteration(struct job *job, struct solver_call call, struct matrix a)
{
    struct matrix rows = scales_sorter(job, a), cols = scales_sorter(job, matrix_transpose(a));
    struct svd svd = by_iteration(
        job, call, dense_product(job, dense_product(job, rows, a), matrix_transpose(cols)));

    if (call.vectors) {
        svd.u = dense_product(job, matrix_transpose(rows), svd.u);
        svd.v = dense_product(job, matrix_transpose(cols), svd.v);
    }
    return svd;
}

struct svd svd_square(struct job *job, struct matrix a, struct matrix sample, bool vectors)
{
    int64_t n = a.rows;
    double perturbation = 0;
    struct solver_call call = {SOLVER_GESVDP, .vectors = vectors, .perturbation = &perturbation};

    call.values = job_matrix(job, type_real(a.type), n, 1);
    call.a = job_matrix(job, a.type, n, n);
    call.u = job_matrix(job, a.type, n, n);
    call.v = job_matrix(job, a.type, n, n);
    if (is_graded(job, a, sample))
        return by_sorted_iteration(job, call, a);

    /* gesvdp with vectors is faster than gesvd even without them, and they let it be checked. It
     * perturbs an ill-conditioned matrix and still reports success, and its errors are a share of
     * the largest value. */
    if (n >= POLAR_LEAST_SIZE) {
        job_copy(job, a, call.a);
        if (dense_try_solver(job, &call) == 0 && perturbation == 0) {
            struct svd svd = {dense_fetch(job, call.values), call.u, call.v};

            if (is_accurate(job, a, svd, true))
                return svd;
        }
    }
    return by_iteration(job, call, a);
}

bool svd_values_hold(const struct result *result, struct matrix values)
{
    return is_descending(values) &&
           result_has_norm(result, values, sqrt(factor_squares(result->a.before)));
}
