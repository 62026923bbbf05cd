/* Thin calls into cuSOLVER, without NVIDIA's types, under the rules of cuda.h. A function that the
 * installed version lacks, or a size that it refuses, gives STATUS_OPTION. */
#pragma once

#include <stddef.h>

#include "cuda/cuda.h"

/* Each does what LAPACK's routine of that name does, and overwrites `a` unless it has a `b`. */
enum solver_op {
    SOLVER_NONE,
    SOLVER_GETRF,  /* pivots */
    SOLVER_GETRS,  /* trans, pivots, b */
    SOLVER_POTRF,  /* on the lower triangle; may spoil the other */
    SOLVER_GEQRF,  /* values = tau */
    SOLVER_SYTRD,  /* on the lower triangle; values = tau, u = d, v = e */
    SOLVER_SYEVD,  /* on the lower triangle; vectors, values */
    SOLVER_GESVD,  /* a is square; vectors, values, u, v = V' */
    SOLVER_GESVDP, /* a is square; values, u, v = V. Not always accurate: see `perturbation` */
    SOLVER_GEEV,   /* vectors, v = the right ones; values, for a real a as wr and then wi */
    SOLVER_OP_COUNT
};

/* The operands are storage views in device memory. */
struct solver_call {
    enum solver_op op;
    char trans; /* as LAPACK's; 'C' means 'T' in a real type */
    bool vectors;
    struct matrix a, b, values, u, v;
    int64_t *pivots;
    double *perturbation; /* on the host: how far gesvdp moved the singular values */
};

/* Both workspaces must live until the stream has finished the call. */
struct solver_work {
    size_t device_bytes, host_bytes;
    void *device, *host;
    int *info; /* on the device */
};

enum solver_state { SOLVER_UNTRIED, SOLVER_LOADED, SOLVER_MISSING };

/* Any thread, any time. */
enum solver_state solver_state(void);

/* Binds *handle to the stream. If it is NULL, loads cuSOLVER and creates one first. */
enum status solver_open(struct cuda_stream *stream, void **handle);

/* Sets the two sizes in `work`, and clears the rest. */
enum status solver_measure(void *handle, const struct solver_call *call, struct solver_work *work);
enum status solver_run(void *handle, const struct solver_call *call, struct solver_work work);
