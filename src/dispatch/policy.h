/* Where a call should run. No clock is read: the same calls in one order get the same routes. */
#pragma once

#include "routines/method.h"

/* A call whose padded workload_volume is less than this may be forwarded without being dispatched.
 */
double policy_small_limit(const struct routine *routine, enum routine_id id, enum type type);

void workload_describe(struct call *call);

/* Sets the outcome's status, grounds and, unless the call is small, method and estimates. */
void policy_decide(const struct call *call, const struct cpu_library *library,
                   struct readiness readiness, struct outcome *outcome);

/* Notes a gain that was missed because start-up would have cost more. */
void policy_note_missed(const struct call *call, const struct outcome *outcome);
