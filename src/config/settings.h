/* The values in force: flags, variables, the config files and defaults, merged. */
#pragma once

#include "config/table.h"

/* Loads on the first call, from any thread; configures the log and warns of each problem once. */
const struct settings *settings_get(void);

/* Whether `warm` is on. For load time: prints nothing, allocates nothing that it keeps, and leaves
 * settings_get to read the environment as it is at the first BLAS call. It does note the working
 * directory, so that a later chdir moves neither ./nvblas.conf nor a relative path. */
bool settings_peek_warm(void);
