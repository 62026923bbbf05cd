#include "routines/lapack/svd.h"

#include <math.h>

#include "routines/lapack/check.h"
#include "routines/lapack/dense.h"

/* Below this size gesvd is as fast as gesvdp. */
enum { POLAR_LEAST_SIZE = 8 };

static bool is_descending(struct job *job, struct matrix values)
{
    double previous = check_safe_size(values.type) * 2;

    for (int64_t i = 0; job_ok(job) && i < values.rows; i++) {
        double value = matrix_load(values, i, 0).re;

        if (!(value <= previous && value >= 0))
            return false;
        previous = value;
    }
    return true;
}

static bool is_unitary(struct job *job, struct matrix q, struct matrix probes)
{
    struct matrix error = dense_copy(job, probes);

    dense_subtract_product(job, matrix_adjoint(q), dense_product(job, q, probes), error);
    return check_norm(job, error) <= check_tolerance(q) * sqrt((double)q.rows);
}

/* With unitary u and v, no singular value is further off than the residual is large. */
static bool is_accurate(struct job *job, struct matrix a, struct svd svd)
{
    struct matrix probes = dense_upload(job, check_probes(job, a.type, a.rows));
    struct matrix residual = dense_product(job, a, probes);
    struct matrix inner = dense_product(job, matrix_adjoint(svd.v), probes);

    dense_scale_rows(job, svd.values, inner);
    dense_subtract_product(job, svd.u, inner, residual);
    return is_descending(job, svd.values) &&
           check_norm(job, residual) <= check_tolerance(a) * check_norm(job, a) &&
           is_unitary(job, svd.u, probes) && is_unitary(job, svd.v, probes);
}

struct svd svd_square(struct job *job, struct matrix a, bool vectors)
{
    int64_t n = a.rows;
    double perturbation = 0;
    struct solver_call call = {.vectors = vectors, .perturbation = &perturbation};

    call.values = job_matrix(job, type_real(a.type), n, 1);
    call.u = job_matrix(job, a.type, n, n);
    call.v = job_matrix(job, a.type, n, n);

    /* gesvdp with vectors is faster than gesvd even without them, and they let it be checked. It
     * perturbs an ill-conditioned matrix and still reports success. */
    if (n >= POLAR_LEAST_SIZE) {
        call.op = SOLVER_GESVDP;
        call.a = dense_copy(job, a);
        if (dense_try_solver(job, &call) == 0 && perturbation == 0) {
            struct svd svd = {dense_fetch(job, call.values), call.u, call.v};

            if (is_accurate(job, a, svd))
                return svd;
        }
    }

    call.op = SOLVER_GESVD;
    call.a = a;
    dense_solver(job, &call);

    struct svd svd = {dense_fetch(job, call.values), call.u, matrix_adjoint(call.v)};
    if (!is_descending(job, svd.values))
        job_check(job, STATUS_INACCURATE);
    if (vectors) {
        check_finite(job, call.u);
        check_finite(job, call.v);
    }
    return svd;
}
