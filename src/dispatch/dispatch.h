/* Decides where a call runs, and sees it through. Any thread may call. */
#pragma once

#include "model/model.h"
#include "routines/routine.h"

/* An intercepted call, and the CPU library that it would have reached. */
struct request {
    const struct routine *routine;
    struct args args;
    const struct cpu_library *cpu;
    enum status refusal; /* if not STATUS_OK, the arguments cannot be read */

    /* Passes the call on untouched. It may not return: xerbla can jump or throw. */
    void (*forward)(const struct request *request);

    /* Has the same library run another Level 3 call. A blas_sink's put, with the request. */
    void (*run_on_cpu)(void *request, const struct blas *call);
};

void dispatch_call(struct request *request);
