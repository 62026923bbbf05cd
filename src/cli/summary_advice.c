/* Ranks what the time outside the GPU went to, and says what to do about the first two. */
#include "cli/cli.h"
#include "cli/summary.h"

/* Less of the wall time is not worth a user's while. */
static const double LEAST_SHARE = 0.05;

/* A reason without a remedy draws no advice. */
static const char *const remedies[STATUS_COUNT] = {
    [STATUS_SMALL] = "gather the work into fewer and larger calls",
    [STATUS_SLOWER] = "larger problems gain more; `liftblas tune` corrects the estimate",
    [STATUS_NOT_KEPT] =
        "use the same matrix again unchanged; `liftblas doctor` tells if any can be kept",
    [STATUS_STARTUP] = "run with --warm, or do more work in each process",
    [STATUS_BUSY] = "use fewer workers, or more cards",
    [STATUS_ROUTE] = "set route to auto",
    [STATUS_MIN_SIZE] = "set min_size to auto",
    [STATUS_OPTION] = "see the manual's page on LAPACK for what the GPU serves",
    [STATUS_WIDTH] = "`liftblas doctor PROGRAM` names the library",
    [STATUS_PRECISION] = "unset the variable that the warning names",
    [STATUS_NO_GPU] = "run it beside a GPU; `liftblas doctor` tells what is missing",
    [STATUS_FORKED] = "fork before the first large call, or start workers afresh",
    [STATUS_NO_MEMORY] = "raise gpu_memory, or free memory on the card or the host",
    [STATUS_FAILED] = "read the warning, and run `liftblas doctor`",
    [STATUS_RANGE] = "remove any NaN and Inf from the input, and scale it if it is extreme",
};

struct advice {
    double seconds;
    char *cause;
    const char *remedy;
};

/* Keeps the two longest, and frees the other. */
static void offer(struct advice best[2], struct advice advice)
{
    for (int i = 0; i < 2; i++) {
        if (advice.seconds > best[i].seconds) {
            struct advice displaced = best[i];

            best[i] = advice;
            advice = displaced;
        }
    }
    free(advice.cause);
}

static void offer_reasons(struct advice best[2], const struct summary *summary)
{
    double held_s[STATUS_COUNT];

    /* Until CUDA is tried, calls wait for its start even where there is no GPU. */
    memcpy(held_s, summary->held_s, sizeof held_s);
    if (summary->lacks_gpu) {
        held_s[STATUS_NO_GPU] += held_s[STATUS_STARTUP];
        held_s[STATUS_STARTUP] = 0;
    }
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (remedies[status])
            offer(best, (struct advice){held_s[status],
                                        cli_format("calls on the CPU (%s)", status_text(status)),
                                        remedies[status]});
    }
}

void summary_advise(FILE *out, const struct summary *summary)
{
    const struct uncovered *uncovered = summary_longest(summary, PART_UNCOVERED);
    const struct uncovered *bypassing = summary_longest(summary, PART_BYPASSING);
    struct advice best[2] = {0};

    offer_reasons(best, summary);
    if (uncovered)
        offer(best, (struct advice){
                        uncovered->seconds,
                        cli_format("%s, which liftblas does not cover", uncovered->name),
                        "see whether a routine that `liftblas --help` lists can do that work"});
    if (bypassing)
        offer(best,
              (struct advice){summary->part_s[PART_BYPASSING],
                              cli_format("calls such as %s, which bypasses liftblas: " BYPASS_CAUSE,
                                         bypassing->name),
                              BYPASS_REMEDY});
    offer(best, (struct advice){summary->part_s[PART_OWN],
                                cli_format("the program's own code, its start and its waiting"),
                                "profile it, and turn loops into operations on whole matrices"});

    for (int i = 0; i < 2; i++) {
        if (best[i].cause && best[i].seconds >= LEAST_SHARE * summary->run.seconds)
            fprintf(out, "%s  %.3f s went to %s:\n    %s.\n", i == 0 ? "To gain more:\n" : "",
                    best[i].seconds, best[i].cause, best[i].remedy);
        free(best[i].cause);
    }
}
