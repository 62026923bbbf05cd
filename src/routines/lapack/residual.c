#include "routines/lapack/residual.h"

#include <math.h>

#include "cuda/cuda.h"
#include "routines/lapack/check.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/reflect.h"
#include "routines/verify/factor.h"

enum { HOST_ROWS = 8192 };

struct matrix residual_probes(struct job *job, enum type type, int64_t rows)
{
    return dense_upload(job, check_probes(job, type, rows, RESIDUAL_PROBES));
}

/* A trapezoid is a triangle with a rectangle below it or beside it. */
static struct matrix times_trapezoid(struct job *job, struct matrix t, bool unit, struct matrix x)
{
    struct range first = dense_first(min_int(t.rows, t.cols));
    struct range below = {first.end, t.rows}, beside = {first.end, t.cols};
    struct matrix y = job_matrix(job, t.type, t.rows, x.cols), top = matrix_rows(y, first);
    struct matrix x_top = matrix_rows(x, first);

    job_blas(job, &(struct blas){BLAS_TRMM, unit, SCALAR(1), .a = matrix_block(t, first, first),
                                 .b = x_top, .c = top});
    job_blas(job, &(struct blas){BLAS_GEMM, .alpha = SCALAR(1), .a = matrix_rows(t, below),
                                 .b = x_top, .c = matrix_rows(y, below)});
    if (range_size(beside) > 0)
        job_blas(job, &(struct blas){BLAS_GEMM, .alpha = SCALAR(1), .beta = SCALAR(1),
                                     .a = matrix_cols(t, beside), .b = matrix_rows(x, beside),
                                     .c = top});
    return y;
}

static struct matrix times_mirrored(struct job *job, const struct factor *f, struct matrix x)
{
    struct matrix y = job_matrix(job, f->m.type, f->m.rows, x.cols);
    bool conjugates = f->form == FORM_HERMITIAN && type_is_complex(x.type);

    job_blas(job, &(struct blas){conjugates ? BLAS_HEMM : BLAS_SYMM, .alpha = SCALAR(1), .a = f->m,
                                 .b = x, .c = y});
    return y;
}

/* The product of the identity matrix and x, with as many rows of zeros below it as it takes. */
static struct matrix padded(struct job *job, struct matrix x, int64_t rows)
{
    struct matrix y = (rows > x.rows ? dense_zero : job_matrix)(job, x.type, rows, x.cols);

    job_copy(job, x, matrix_rows(y, dense_first(x.rows)));
    return y;
}

/* For the factors that are on the host. */
static struct matrix times_on_host(struct job *job, const struct factor *f, struct matrix x)
{
    struct matrix y = dense_fetch(job, x);
    struct entry *given = job_host_memory(job, 2 * y.rows * (int64_t)sizeof *given);

    for (int64_t col = 0; job_ok(job) && col < y.cols; col++) {
        for (int64_t row = 0; row < y.rows; row++)
            given[row] = (struct entry){matrix_load(y, row, col), 1};
        factor_apply(f, given, given + y.rows, y.rows);
        for (int64_t row = 0; row < y.rows; row++)
            matrix_store(y, row, col, given[y.rows + row].value);
    }
    return dense_upload(job, y);
}

static struct matrix times(struct job *job, const struct factor *f, struct matrix x)
{
    switch (f->form) {
    case FORM_NONE:
        return x;
    case FORM_IMAGE:
        return f->extra;
    case FORM_SYMMETRIC:
    case FORM_HERMITIAN:
        return times_mirrored(job, f, x);
    case FORM_PIVOTS:
    case FORM_DIAGONAL:
        return times_on_host(job, f, x);
    case FORM_REFLECTORS:
        x = padded(job, x, max_int(x.rows, f->m.rows));
        reflect_checked(job, (struct reflectors){f->m, f->extra},
                        matrix_rows(x, (struct range){f->offset, f->offset + f->m.rows}));
        return x;
    default:
        return f->m.shape == SHAPE_FULL ? dense_product(job, f->m, x)
                                        : times_trapezoid(job, f->m, f->form == FORM_UNIT, x);
    }
}

static struct matrix product_of(struct job *job, const struct term *term, struct matrix x)
{
    for (int i = TERM_FACTORS - 1; i >= 0; i--)
        x = times(job, &term->factors[i], x);
    return x;
}

struct factor residual_image(struct job *job, struct factor a, struct matrix probes)
{
    return (struct factor){FORM_IMAGE, a.m, .extra = times(job, &a, probes)};
}

/* |left| and |left - right| */
struct norms {
    double left, difference;
};

static struct norms norms_on_card(struct job *job, struct matrix left, struct matrix right)
{
    struct matrix difference = dense_copy(job, right);

    job_finish(job);
    if (job_ok(job))
        job_check(job, cuda_blas_scale(job->blas, SCALAR(-1), difference)
                           ?: cuda_blas_add(job->blas, difference, left, difference));
    return (struct norms){check_norm(job, dense_copy(job, left)), check_norm(job, difference)};
}

/* The card takes longer to start on a norm than the host does for a short one. The host's plain
 * sums serve unless squares overflow, or those of the differences underflow. */
static struct norms norms_of(struct job *job, struct matrix left, struct matrix right)
{
    if (left.rows > HOST_ROWS)
        return norms_on_card(job, left, right);

    enum type real = type_real(left.type);
    struct matrix x = dense_fetch_later(job, left), y = dense_fetch(job, right);
    double squares = 0, differences = 0;

    for (int64_t at = 0, end = job_ok(job) ? matrix_packed_bytes(x) : 0; at < end;
         at += type_bytes(real)) {
        double value = scalar_load(real, x.data + at).re;
        double difference = value - scalar_load(real, y.data + at).re;

        squares += value * value;
        differences += difference * difference;
    }
    return squares > 0x1p-800 && isfinite(squares + differences)
               ? (struct norms){sqrt(squares), sqrt(differences)}
               : norms_on_card(job, left, right);
}

double residual_size(struct job *job, struct term term, struct matrix probes)
{
    int mark = job_mark(job);
    double size = check_norm(job, product_of(job, &term, probes));

    job_release(job, mark);
    return size;
}

double residual_of(struct job *job, struct identity identity, struct matrix probes, double scale)
{
    int mark = job_mark(job);
    struct matrix right = product_of(job, &identity.right[0], probes);

    if (!scalar_is_zero(identity.right[1].times))
        right = dense_sum(job, right, product_of(job, &identity.right[1], probes));

    struct norms norms = norms_of(job, product_of(job, &identity.left, probes), right);
    job_release(job, mark);
    if (!isfinite(norms.left))
        return NAN;
    return norms.difference == 0 ? 0 : norms.difference / max_real(norms.left, scale);
}

void residual_check(struct job *job, double residual, double tolerance)
{
    if (!(residual <= tolerance))
        job_check(job, isfinite(residual) ? STATUS_INACCURATE : STATUS_RANGE);
}

bool residual_is_spectral(struct job *job, struct factor a, struct matrix u, struct matrix values,
                          struct matrix v)
{
    int mark = job_mark(job);
    struct matrix probes = residual_probes(job, u.type, u.rows);
    double tolerance = check_tolerance(u);
    bool holds =
        residual_of(job, identity_spectral(a, u, values, v), probes, 0) <= tolerance &&
        residual_of(job, identity_orthonormal(u), probes, 0) <= tolerance &&
        (v.data == u.data || residual_of(job, identity_orthonormal(v), probes, 0) <= tolerance);

    job_release(job, mark);
    return holds;
}
