/* Runs a Level 3 call on as many cards as pay. */
#pragma once

#include "dispatch/outcome.h"
#include "dispatch/session.h"
#include "pipeline/execute.h"

/* A call's plan and how far it came. */
struct team {
    struct plan plan;
    struct member *members[GPUS_MAX];
    struct lane_result results[GPUS_MAX];
    double limit_s; /* a plan that must take longer is of no use */
};

/* Inside a session. Sets the outcome's status, cards and bytes. */
void team_run(struct team *team, const struct fleet *fleet, const struct blas *call,
              struct outcome *outcome);

/* After the session. If the GPU wrote only a part of the result, has the CPU compute the rest.
 * Returns whether the result is complete; if not, the caller's memory is untouched. */
bool team_finish(struct team *team, const struct blas *call, const struct blas_sink *cpu);
