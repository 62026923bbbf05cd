/* Whether a call's inputs are to be taken from kept matrices. No clock is read. */
#pragma once

#include "routines/method.h"

/* After policy_decide. Offers the inputs for keeping if the call would gain by that. If any is
 * wanted on the card, it sets the call's `bytes_kept` and decides anew. */
void keeping_judge(struct call *call, const struct cpu_library *library, struct readiness readiness,
                   struct outcome *outcome);

/* After a call has failed on the GPU side. Returns whether that was due to keeping, which is then
 * given up for its inputs, so that the call may be decided anew. */
bool keeping_give_up(const struct call *call, enum status status);
