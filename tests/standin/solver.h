/* The stand-in for cuSOLVER. solver_calls.c checks each call and queues it, and solver_compute.c
 * does the arithmetic, no more helpfully than the documentation promises. Workspaces are scribbled
 * on, what a routine may destroy becomes NaN, and vectors differ in sign and order from LAPACK's.
 * NaN or Inf is misuse wherever the real routine might hang on it.
 *
 *   STANDIN_SOLVER_FAULT   a plausible result that is wrong: one of the names in solver_faults.c
 *   STANDIN_SOLVER_FAULTY  only in the functions whose name contains this text, such as `gesvdp`
 *   STANDIN_SOLVER_EVERY   only in the first of each run of this many such calls */
#pragma once

#include <stddef.h>

#include "standin.h"

/* `data` is the device's until the call is queued, and then its shadow. */
struct operand {
    void *data;
    int64_t rows, cols, ld;
};

struct solver_task {
    int (*compute)(const struct solver_task *task); /* returns info */
    enum type type;
    char flag[1]; /* LAPACK's first */
    struct operand a, b, values, u, v, pivots;
    enum type values_type;
    void *device_work, *host_work;
    size_t device_bytes, host_bytes;
    int *info;
    const char *name; /* of the entry point, once the task is queued */
    double *perturbation;
};

int compute_getrf(const struct solver_task *task);
int compute_getrs(const struct solver_task *task);
int compute_potrf(const struct solver_task *task);
int compute_geqrf(const struct solver_task *task);
int compute_sytrd(const struct solver_task *task);
int compute_syevd(const struct solver_task *task);
int compute_gesvd(const struct solver_task *task);
int compute_gesvdp(const struct solver_task *task);
int compute_geev(const struct solver_task *task);

/* Makes a finished task's result wrong, if that is asked for. */
void solver_spoil(const struct solver_task *task);

/* Runs a task whose turn has come. */
void solver_task_run(void *closure);

static inline char *at(enum type type, struct operand m, int64_t row, int64_t col)
{
    return (char *)m.data + (row + col * m.ld) * type_bytes(type);
}

static inline struct scalar get(enum type type, struct operand m, int64_t row, int64_t col)
{
    return scalar_load(type, at(type, m, row, col));
}

static inline void scale(enum type type, struct operand m, int64_t row, int64_t col, double factor)
{
    scalar_store(type, scalar_times(get(type, m, row, col), SCALAR(factor)), at(type, m, row, col));
}

static inline void exchange(enum type type, void *x, void *y, bool conjugate)
{
    struct scalar first = scalar_load(type, x);
    struct scalar second = scalar_load(type, y);

    scalar_store(type, conjugate ? scalar_conj(second) : second, x);
    scalar_store(type, conjugate ? scalar_conj(first) : first, y);
}
