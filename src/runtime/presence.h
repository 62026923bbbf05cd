/* Whether this process could ever use a GPU, found out without starting CUDA. */
#pragma once

#include <stdbool.h>

/* Any thread. A driver makes its device files when it is first used. Where there are none yet, it
 * is asked only for a call that `would_gain`. */
bool presence_of_gpu(bool would_gain);
