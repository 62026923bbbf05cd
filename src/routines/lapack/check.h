/* The tests that decide whether the GPU's answer may stand. Each waits for the device, and takes
 * device matrices without padding. */
#pragma once

#include "pipeline/job.h"

/* The distance from 1 to the next number. */
static inline double check_epsilon(enum type type)
{
    return type_real(type) == TYPE_S ? 0x1p-23 : 0x1p-52;
}

/* Squares of numbers between this and its reciprocal can be summed without loss. */
static inline double check_safe_size(enum type type)
{
    return type_real(type) == TYPE_S ? 0x1p51 : 0x1p484;
}

static inline bool check_is_safe(enum type type, double size)
{
    return size >= 1 / check_safe_size(type) && size <= check_safe_size(type);
}

/* Gives STATUS_RANGE unless `size` lies between those two. */
void check_size(struct job *job, enum type type, double size);

/* Gives STATUS_RANGE for NaN and Inf. */
void check_finite(struct job *job, struct matrix m);

/* dense_upload, and the same check. */
struct matrix check_upload(struct job *job, struct matrix host);

/* The same for the factors of a solve, or else job_input, which spares two passes over a kept
 * matrix. NaN and Inf in it then show in the solution, which the caller must check. */
struct matrix check_input(struct job *job, struct matrix host);

/* The Frobenius norm; not finite if an element is not. */
double check_norm(struct job *job, struct matrix m);

/* The same, with STATUS_RANGE if LAPACK's drivers would rescale the matrix or find it zero. */
double check_moderate(struct job *job, struct matrix m);

/* The diagonal of a triangular factor, on the host. Gives STATUS_RANGE if an element that is not
 * zero is unsafe to square, as complex division may. */
struct matrix check_diagonal(struct job *job, struct matrix m);

/* The same, with STATUS_INFO for a zero. */
void check_regular(struct job *job, struct matrix m);

/* The same, for a pivot that may be rounding noise. `host` is the matrix that was factored. */
void check_pivots(struct job *job, struct matrix m, struct matrix host);

/* A pivot this far below the entries that it came from may be rounding noise. The CPU, which rounds
 * differently, may then find the matrix singular or indefinite. */
double check_pivot_noise(struct matrix m);

/* The relative residual, in the Frobenius norm, that a stable decomposition stays below. */
double check_tolerance(struct matrix m);

/* The same for elimination, in which the elements, and the errors with them, grow with the order.
 */
double check_elimination_tolerance(struct matrix m);

/* A host matrix x of fixed, random, real columns, for which |E x| estimates |E|. */
struct matrix check_probes(struct job *job, enum type type, int64_t rows, int64_t count);

/* A word on the device for a kernel's key. check_flag gives `status` if a key has raised it. */
int64_t *check_make_flag(struct job *job);
void check_flag(struct job *job, int64_t *flag, enum status status);
