/* Whole-matrix steps of a job, from which LAPACK's routines are built. Matrices are in device
 * memory unless they are called `host`. As in job.h, nothing happens after a failure: a function
 * then returns a view with the right sizes that must not be read, or zero. */
#pragma once

#include "base/arith.h"
#include "cuda/solver.h"
#include "pipeline/job.h"

/* The first `count` indices. */
static inline struct range dense_first(int64_t count)
{
    return (struct range){0, count};
}

/* The lower triangle that, as a factor or as half of a Hermitian matrix, says the same as `t`. */
static inline struct matrix dense_lower(struct matrix t)
{
    return t.shape == SHAPE_UPPER ? matrix_adjoint(t) : t;
}

/* The shape without its diagonal. */
static inline struct matrix dense_strict(struct matrix t)
{
    t.diagonal += t.shape == SHAPE_UPPER ? -1 : 1;
    return t;
}

/* The upper triangle and the subdiagonal. */
static inline struct matrix dense_hessenberg(struct matrix m)
{
    m = matrix_shaped(m, SHAPE_UPPER);
    m.diagonal = 1;
    return m;
}

/* The diagonal of a storage view, as a vector. */
struct matrix dense_diagonal(struct matrix m);

/* A copy that is zero outside the shape of `host`, and has that shape. */
struct matrix dense_upload(struct job *job, struct matrix host);

/* Uninitialised, and a copy of any view, in the job's host memory. */
struct matrix dense_host(struct job *job, enum type type, int64_t rows, int64_t cols);
struct matrix dense_fetch(struct job *job, struct matrix m);

/* A copy that may stay unwritten until the job next waits for its stream. */
struct matrix dense_fetch_later(struct job *job, struct matrix m);

/* job_commit for any view. */
void dense_commit(struct job *job, struct matrix m, struct matrix host);

/* A storage view with the elements and shape of `m`: a new one, or `m` itself if it is one. */
struct matrix dense_copy(struct job *job, struct matrix m);
struct matrix dense_stored(struct job *job, struct matrix m);

/* As many elements as `to` has. Either may be a diagonal. */
void dense_copy_vector(struct job *job, struct matrix from, struct matrix to);

/* Turns both the rows and the columns round, between storage views without padding. */
void dense_reverse(struct job *job, struct matrix from, struct matrix to);

struct matrix dense_zero(struct job *job, enum type type, int64_t rows, int64_t cols);
struct matrix dense_identity(struct job *job, enum type type, int64_t rows, int64_t cols);

/* m = m + shift I */
void dense_shift(struct job *job, struct scalar shift, struct matrix m);

/* Hermitian routines must not read the imaginary parts of the diagonal. */
void dense_make_diagonal_real(struct job *job, struct matrix m);

/* Both triangles of the Hermitian matrix whose triangle `t` is; `t` is zero elsewhere. */
struct matrix dense_hermitian(struct job *job, struct matrix t);

/* (m + m') / 2 */
struct matrix dense_hermitian_part(struct job *job, struct matrix m);

/* m = diag(factors) m, for a storage view or its transpose. `factors` is on the host. */
void dense_scale_rows(struct job *job, struct matrix factors, struct matrix m);

struct matrix dense_sum(struct job *job, struct matrix a, struct matrix b);

/* a b, and c = c - a b */
struct matrix dense_product(struct job *job, struct matrix a, struct matrix b);
void dense_subtract_product(struct job *job, struct matrix a, struct matrix b, struct matrix c);

/* One triangle of x' x, for an x that is zero above its diagonal. The sums go by strips of rows. */
struct matrix dense_gram(struct job *job, struct matrix x, enum shape shape, int64_t strip);

/* c = t c, and c = inverse(t) c, with t's triangle */
void dense_multiply(struct job *job, struct matrix t, struct matrix c);
void dense_solve(struct job *job, struct matrix t, struct matrix c);

/* Gives STATUS_NO_MEMORY unless the card has room for `bytes` and the call's workspace. Only the
 * sizes of the call's operands matter. */
void dense_require(struct job *job, double bytes, const struct solver_call *call);

/* Queues a cuSOLVER call, so that its check can be queued while it runs. info is there once the job
 * has waited for its stream. */
const int *dense_start_solver(struct job *job, const struct solver_call *call);

/* Runs a cuSOLVER call to its end. The first returns info; the second gives STATUS_INFO for it. */
int dense_try_solver(struct job *job, const struct solver_call *call);
void dense_solver(struct job *job, const struct solver_call *call);

/* A job that does no more than start cuSOLVER and run one small call. */
void dense_exercise_solver(struct job *job, const void *unused);
