/* Turns the ledger's sums, which are over all threads, into shares of the wall time.
 *
 * A moment in which k threads are busy gives 1/k of itself to what each is doing. A thread is busy
 * in a call, and in its own code while it has or wants a core. The census samples k, and the
 * seconds themselves come from the ledger. So with one calling thread they are exact. */
#pragma once

#include "observe/ledger.h"

struct census {
    struct ledger *ledger;
    int most_busy; /* threads at once */
    /* The threads' time that was seen in each account, and its share of the wall time. */
    struct census_sample {
        double thread_s, wall_s;
    } samples[ACCOUNT_COUNT], all_samples;
    double looked_s;
    double excess; /* of the calls over the whole run, by the samples alone: 0.01 is 1% */
};

/* Returns the seconds until the next look. `context` is the census. */
double census_look(void *context);

/* After the program's end. Counts the calls that never returned, and fits all into the run. */
void census_close(struct census *census, double run_s);

/* The wall time that so much of the threads' time in this account comes to. */
double census_wall_s(const struct census *census, int account, int64_t ns);
