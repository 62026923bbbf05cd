/* Where a program's wall time went, over all its processes: what `--report` prints. */
#pragma once

#include "base/array.h"
#include "cli/supervise.h"
#include "observe/ledger.h"

enum part { PART_GPU, PART_CPU, PART_UNCOVERED, PART_BYPASSING, PART_OWN, PARTS };

struct uncovered {
    char name[4 * LEDGER_NAME_BYTES]; /* escaped */
    enum part part;
    int64_t calls;
    double seconds;
    double inner_s; /* of the calls that it made, which is counted with those */
};

/* All seconds but those in `totals` are shares of the wall time. */
struct summary {
    struct supervision run;
    double part_s[PARTS];
    double saved_s;
    double held_s[STATUS_COUNT];
    double card_saves_s[NAMED_CARDS];
    int64_t gpu_calls;
    int most_busy;
    bool lacks_gpu, is_overfull;
    ARRAY(struct uncovered) uncovered; /* the longest first */
    struct totals totals[TOTALS_ROWS];
};

/* Runs the program under the environment as it is, and prints the report on stderr. Once only. */
const struct summary *summary_run(char **command_line);

/* The longest routine of this part, or NULL. */
const struct uncovered *summary_longest(const struct summary *summary, enum part part);

void summary_print(FILE *out, const struct summary *summary);

/* The one or two things that would raise the gain most. */
void summary_advise(FILE *out, const struct summary *summary);

#define BYPASS_CAUSE "its caller was loaded with RTLD_DEEPBIND, or behind a preloaded BLAS"
#define BYPASS_REMEDY "load the caller without RTLD_DEEPBIND (in Python, see sys.setdlopenflags)"
