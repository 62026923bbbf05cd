/* A pass over a matrix's columns by all cores. The threads end with the pass, so that none of them
 * competes with the call being timed. */
#pragma once

#include "base/matrix.h"

enum { PARALLEL_MAX = 32 };

/* Called once for each column, with `thread` below parallel_threads. */
typedef void parallel_task(void *context, int thread, int64_t col);

int parallel_threads(struct matrix storage);
void parallel_columns(struct matrix storage, parallel_task *task, void *context);
