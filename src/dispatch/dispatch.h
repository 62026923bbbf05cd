/* Decides where a call runs, and sees it through. Any thread may call. */
#pragma once

#include "dispatch/model.h"

/* An intercepted call, and the CPU library that it would have reached. */
struct request {
    const struct family *family;
    struct args args;
    const struct cpu_library *cpu;
    enum status refusal; /* if not STATUS_OK, the arguments cannot be read */

    /* Passes the call on untouched. It may not return: xerbla can jump or throw. */
    void (*forward)(const struct request *request);

    /* Has the same library run another Level 3 call. A blas_sink's put, with the request. */
    void (*run_on_cpu)(void *request, const struct blas *call);
};

/* A call whose padded workload_volume is less than this may be forwarded without dispatch_call. */
double dispatch_small_limit(enum routine_id routine, enum type type);

void dispatch_call(struct request *request);
