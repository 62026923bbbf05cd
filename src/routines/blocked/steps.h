/* The steps of a blocked driver. Each takes the caller's memory from one consistent state to the
 * next, and leaves nothing on a card. So after the first failure the CPU library does that step, or
 * the rest of it, and all later ones. If nothing had been written by then, the later steps do
 * nothing instead, and the CPU library gets the whole call. */
#pragma once

#include "routines/method.h"

enum steps_mode {
    STEPS_TRIED, /* a rehearsal that adds up the estimates, and fails unless each job has room */
    STEPS_REAL
};

struct steps {
    enum steps_mode mode;
    int64_t width; /* of a panel, at most */
    const struct args *in;
    const struct gpu_rates *gpu;
    struct exec *exec;
    double seconds;
    enum status status; /* the first failure */
    bool has_written;
};

static inline bool steps_are_real(const struct steps *steps)
{
    return steps->mode == STEPS_REAL && (steps->status == STATUS_OK || steps->has_written);
}

/* Records a reason why no later step may run on a card. */
static inline void steps_check(struct steps *steps, enum status status)
{
    steps->status = steps->status ?: status;
}

/* What the checks of a panel take on its card: some dozens of vectors. */
static inline double steps_check_bytes(struct matrix panel)
{
    return (double)(48 * panel.rows * type_bytes(panel.type));
}

/* How many of these columns a recursive algorithm takes first: all if they are one panel, or if the
 * CPU has taken over; otherwise half of the panels. */
int64_t steps_split(const struct steps *steps, int64_t cols);

/* A Level 3 call, as a plan on as many cards as pay. */
void steps_blas(struct steps *steps, const struct blas *call);

/* A job on one card. `call` has the operands, phases and needs, and a routine with just `run`. Its
 * result is operand c, a storage view. If the step is left to the CPU, the operands are as they
 * were, and the result is the CPU library's routine of this name, which the driver must call.
 * Otherwise it is NULL. */
void *steps_job(struct steps *steps, const char *name, struct call *call);

/* Work on the host, which the copy threads share by the columns of `m`. `bytes` is its traffic. */
struct column_work {
    const char *name;
    void (*run)(void *context, struct matrix m, struct range cols);
    void *context;
    double bytes;
    bool writes; /* to something that the CPU's routine would read */
};
void steps_on_host(struct steps *steps, struct matrix m, struct column_work work);
