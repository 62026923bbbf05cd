/* Where a call should run if CUDA is running and nobody else wants the card. No clock is read: the
 * same calls in one order get the same routes. */
#pragma once

#include "routines/method.h"

/* Kernels work in tiles, so a thin dimension costs as if it were this much longer. */
enum { POLICY_PADDING = 16 };

/* A call whose padded call_volume is less than this need not be dispatched. */
double policy_small_limit(const struct routine *routine, enum routine_id id, enum type type);

/* Sets the outcome's status, grounds and, unless the call is small, method and estimates. */
void policy_decide(const struct call *call, const struct cpu_library *library,
                   struct readiness readiness, struct outcome *outcome);

/* The parts of that. The first is how much better than the CPU the GPU must seem. */
double policy_margin(const struct cpu_library *library);
struct gpu_rates policy_gpu_rates(const struct call *call, struct readiness readiness);
double policy_cpu_s(const struct call *call, const struct cpu_library *library, int cores);
