/* What a family of routines gives the dispatcher. The routine tables name one for each routine. */
#pragma once

#include "base/blas.h"
#include "base/status.h"
#include "routines/args.h"

struct job;
struct team;

/* What a call takes, for the cost model. Efficiencies are shares of the processor's gemm rate. */
struct cost {
    double flops;
    double bytes_up, bytes_down;
    double cpu_efficiency;
    double cpu_streamed_bytes; /* memory traffic of the Level 2 parts, beside the flops */
    double cpu_serial_flops;   /* work that runs on one core at Level 1 speed */
    double gpu_efficiency;
    double gpu_streamed_bytes;
    double gpu_latency_s; /* launches and serial panels, which no faster card shortens */
};

struct call {
    const struct args *in;
    struct cost cost;
    struct blas blas; /* Level 3 only */
};

struct family {
    /* Checks the arguments and fills in the cost. Reads no matrix and writes nothing of the
     * caller's. Any result but STATUS_OK forwards the call untouched. */
    enum status (*decode)(const struct args *in, struct call *call);

    /* LAPACK: does the whole call on one card. If the job fails, the CPU library gets the call, so
     * results that need no transfer (info, work(1), pivots) are written last, if job_ok. NULL for
     * Level 3, which is planned from `blas`. */
    void (*run)(struct job *job, const struct args *in);
};
