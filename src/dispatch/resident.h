/* Level 3 calls with operands that are already in GPU memory. No CPU library can read those, so
 * such a call is served here whatever its size. */
#pragma once

#include "dispatch/outcome.h"

bool resident_has_operand(const struct blas *call);

/* Sets the outcome's status. */
void resident_run(const struct blas *call, const struct blas_sink *cpu, struct outcome *outcome);
