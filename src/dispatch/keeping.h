/* Whether a call's inputs are to be taken from kept matrices. No clock is read. */
#pragma once

#include "routines/method.h"

/* After policy_decide. Offers the inputs for keeping if the call would gain by that. If any is
 * wanted on the card, it sets the call's `bytes_kept` and decides anew. Returns what the call gains
 * for each byte that is kept. */
double keeping_judge(struct call *call, const struct cpu_library *library,
                     struct readiness readiness, struct outcome *outcome);

/* Once the call has ended with `status`: credits its kept inputs with that gain, if it was had. */
void keeping_note(const struct call *call, double byte_gain_s, enum status status);

/* After a call has failed on the GPU side. Returns whether that was due to keeping, which is then
 * given up for its inputs, so that the call may be decided anew. */
bool keeping_give_up(const struct call *call, enum status status);
