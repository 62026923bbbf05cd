/* Counts calls: in the process's own totals, which it writes at exit, and in the ledger. */
#pragma once

#include "routines/method.h"

/* What a thread has added to the totals so far. A CPU routine may make calls of its own, and the
 * growth of this during the routine is their share. */
struct tally {
    int64_t ns;
    int64_t gainful_ns; /* on the GPU, or counted as offloadable */
    double flops;
};

/* As the library is loaded: joins the launcher's report, if there is one. */
bool report_join(void);

bool report_is_wanted(void);
struct tally report_tally(void);

/* Counts a call, less the calls nested in it. `before` is from its start. Takes no lock. */
void report_call(const struct args *in, const struct outcome *outcome, struct tally before);

/* The same for a routine with this row among the ledger's names. */
void report_uncovered(int row, int64_t ns, struct tally before);
