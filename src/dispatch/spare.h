/* A core for the thread that starts CUDA. A BLAS's threads wait for each other by yielding their
 * cores, so beside one more thread a BLAS that has them all comes nearly to a halt.
 *
 * The number of threads can change a result's last bits, so no clock decides how long this lasts.
 */
#pragma once

#include "routines/method.h"

/* Whether this library leaves a core free, or can be made to. */
bool spare_is_possible(const struct cpu_library *library);

/* From now on, for calls whose estimates come to this much. Not if there is no GPU. */
void spare_begin(const struct cpu_library *library, double cpu_s);

/* A call has waited for the start. */
void spare_end(void);

/* Around a forwarded call. The first returns what the second needs. */
int spare_core(const struct cpu_library *library, const struct outcome *outcome);
void spare_return_core(const struct cpu_library *library, int threads);
