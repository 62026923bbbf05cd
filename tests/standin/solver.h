/* The stand-in for cuSOLVER. solver_calls.c checks each call and queues it, and solver_compute.c
 * does the arithmetic, no more helpfully than the documentation promises. Workspaces are scribbled
 * on, what a routine may destroy becomes NaN, and vectors differ in sign and order from LAPACK's.
 * NaN or Inf is misuse wherever the real routine might hang on it.
 *
 *   STANDIN_SOLVER_FAULT   a result that is wrong, with nothing to say so: `values` or `vectors`
 *                          for gesvdp and geev; or `info`, which every routine then sets */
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
    char flag[2]; /* LAPACK's, in its order */
    struct operand a, b, values, u, v, pivots;
    enum type values_type;
    void *device_work, *host_work;
    size_t device_bytes, host_bytes;
    int *info;
    double *perturbation;
};

int compute_getrf(const struct solver_task *task);
int compute_getrs(const struct solver_task *task);
int compute_potrf(const struct solver_task *task);
int compute_geqrf(const struct solver_task *task);
int compute_orgqr(const struct solver_task *task);
int compute_ormqr(const struct solver_task *task);
int compute_syevd(const struct solver_task *task);
int compute_gesvd(const struct solver_task *task);
int compute_gesvdp(const struct solver_task *task);
int compute_geev(const struct solver_task *task);

/* Runs a task whose turn has come. */
void solver_task_run(void *closure);
