/* The line that `log = trace` writes for each call. */
#pragma once

#include "dispatch/outcome.h"

/* The time includes that of any calls nested in this one. */
void trace_call(const struct request *request, const struct outcome *outcome);
