/* What each named card would have made of a call, for the report on a machine that has no GPU. */
#pragma once

#include "routines/method.h"

/* Adds a call that took the CPU so long to the ledger, unless this process knows of a real card. */
void forecast_call(const struct call *call, const struct cpu_library *library, double seconds);
