/* The line that `log = trace` writes for each call. */
#pragma once

#include "routines/method.h"

/* The time includes that of any calls nested in this one. */
void trace_call(const struct args *in, bool is_readable, const struct outcome *outcome);
