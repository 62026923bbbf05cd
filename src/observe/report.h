/* The totals of each routine, which are printed at exit. */
#pragma once

#include "routines/method.h"

/* What a thread has added to the totals so far. A CPU routine may make calls of its own, and the
 * growth of this during the routine is their share. */
struct tally {
    int64_t ns;
    int64_t gainful_ns; /* on the GPU, or counted as offloadable */
    double flops;
};

bool report_is_wanted(void);
struct tally report_tally(void);

/* Counts a call, less the calls nested in it. `before` is from its start. Takes no lock. */
void report_call(const struct args *in, const struct outcome *outcome, struct tally before);
