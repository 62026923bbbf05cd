/* The one description of a routine, which the tables in src/abi name, and of a call to it. */
#pragma once

#include "base/blas.h"
#include "cuda/solver.h"
#include "model/cost.h"
#include "routines/args.h"

struct job;
struct method;
struct result;
struct steps;

/* A matrix of the caller's: the elements that the call reads, and those that it writes. Byte
 * counts, undo copies and `verify` all follow from these. */
struct operand {
    struct matrix read, written;
};

enum { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_COUNT, ROUTINE_METHODS = 3 };

static inline struct operand operand_inout(struct matrix m)
{
    return (struct operand){m, m};
}

struct call {
    const struct routine *routine;
    const struct args *in;
    struct operand operands[OPERAND_COUNT];
    struct cost cost;

    /* For Level 2 and 3. */
    struct blas blas;

    /* For a job: the least that it holds on its card while `solver` runs, beside the workspace. The
     * operands of that call have sizes and no data. */
    double device_bytes;
    struct solver_call solver;
};

struct routine {
    /* Checks the arguments, and declares the operands and the phases. Reads no matrix and writes
     * nothing of the caller's. Any result but STATUS_OK forwards the call untouched. */
    enum status (*decode)(const struct args *in, struct call *call);

    /* The ways to run a call beside the CPU library's. */
    const struct method *methods[ROUTINE_METHODS];

    /* For job_method: does the whole call on one card. If the job fails, the CPU library gets the
     * call, so results that need no transfer (info, work(1), pivots) are written last, if job_ok.
     */
    void (*run)(struct job *job, const struct call *call);

    /* For `verify`: whether the caller's memory holds a right result. NULL if no identity says. */
    bool (*check)(const struct result *result);

    /* The rest may be left out. */

    /* A glance at the matrices of a call that is about to go to a card. Any result but STATUS_OK
     * keeps it on the CPU, though STATUS_SLOWER yields to a setting. */
    enum status (*glance)(const struct call *call);

    /* Gives the CPU library's result the signs and order that `run` gives its own. */
    void (*normalize)(const struct call *call);

    /* Makes an example's vectors valid, once its matrices are the identity plus a little noise. */
    void (*example)(const struct call *call);

    /* For blocked_method: one of routines/blocked/blocked.h. */
    int64_t (*blocked)(struct steps *steps, const struct call *call);

    /* The real square problem below which a call is not worth an estimate, if that is not 125. */
    int small_order;

    /* A call gains only if its matrix is on the card already. */
    bool needs_kept;

    /* The calls that the CPU's LAPACK itself makes are forwarded unseen. */
    bool not_within_lapack;

    /* `run` itself calls job_keep and job_expect, where it needs them. */
    bool announces_outputs;
};

/* Starts `call`, has the routine decode it, and counts the bytes of its operands. */
enum status routine_decode(const struct routine *routine, const struct args *in, struct call *call);

/* Adds the bytes of its operands to its cost. */
void call_count_bytes(struct call *call);

/* The part of an operand that must be put back if the call fails after writing to it. */
struct matrix call_overwritten(const struct call *call, int operand);

/* The product of the three dimensions that the work goes with, each longer by `padding`. For
 * Level 2, that of the matrix's two, as they are. */
double call_volume(const struct call *call, double padding);
