/* Puts one compute step into a card's compute stream. */
#pragma once

#include "pipeline/device.h"

/* For one lane during one call; starts as zero. */
struct launcher {
    enum { LAUNCH_BEGIN, LAUNCH_SPLITTING, LAUNCH_CHECKING, LAUNCH_MULTIPLYING } stage;
    int64_t run;    /* the next one of this stage */
    bool has_split; /* anything for this step */
    bool unfit;     /* some factor so far was, so the rest takes the plain path */
    int tensor_steps;
};

/* Never waits, and launches little at a time, so that the caller can keep the link busy. If
 * `launched` comes back false, call again with the same step. */
enum status launch_step(struct launcher *launcher, struct device *device, const struct lane *lane,
                        const struct step *step, bool *launched);
