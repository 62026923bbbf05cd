/* The trace line of each call, and the totals that are printed at exit. */
#pragma once

#include "dispatch/outcome.h"

bool report_is_wanted(void);

/* Takes no lock. */
void report_call(const struct request *request, const struct outcome *outcome);
