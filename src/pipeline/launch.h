/* Puts one compute step into a card's compute stream. */
#pragma once

#include "pipeline/device.h"

/* For one lane during one call; starts as zero. */
struct launcher {
    bool splitting; /* the step's factors are being split and checked */
    bool unfit;     /* some factor so far was, so the rest takes the plain path */
    int tensor_steps;
};

/* Never waits. If `launched` comes back false, call again with the same step. */
enum status launch_step(struct launcher *launcher, struct device *device, const struct lane *lane,
                        const struct step *step, bool *launched);
