/* Where a call should run. No clock is read: the same calls in one order get the same routes. */
#pragma once

#include "dispatch/outcome.h"
#include "dispatch/session.h"

/* Sets the outcome's status, grounds and, unless the call is small, estimates. */
void policy_decide(const struct request *request, const struct call *call, struct outlook outlook,
                   struct outcome *outcome);

/* Notes a gain that was missed because start-up would have cost more. */
void policy_note_missed(const struct outcome *outcome);
