/* What a family of routines gives the dispatcher. The routine tables name one for each routine. */
#pragma once

#include "base/blas.h"
#include "base/status.h"
#include "cuda/solver.h"
#include "routines/args.h"
#include "routines/cost.h"

struct job;

struct call {
    struct cost cost;
    struct blas blas; /* Level 3 only */

    /* LAPACK: the least that the job holds on its card while `solver` runs, beside the workspace.
     * The operands of that call have sizes and no data. */
    double device_bytes;
    struct solver_call solver;
};

struct family {
    /* Checks the arguments and fills in the cost. Reads no matrix and writes nothing of the
     * caller's. Any result but STATUS_OK forwards the call untouched. */
    enum status (*decode)(const struct args *in, struct call *call);

    /* LAPACK: does the whole call on one card. If the job fails, the CPU library gets the call, so
     * results that need no transfer (info, work(1), pivots) are written last, if job_ok. NULL for
     * Level 3, which is planned from `blas`. */
    void (*run)(struct job *job, const struct args *in);

    /* Optional: a glance at the matrices of a call that is about to go to a card. Any result but
     * STATUS_OK keeps it on the CPU. */
    enum status (*glance)(const struct args *in);

    /* Optional: gives the CPU library's result the signs and order that `run` gives its own. */
    void (*normalize)(const struct args *in);
};
