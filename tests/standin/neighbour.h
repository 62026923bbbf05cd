#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whether another program is there just now, and does this to the card. */
static inline bool standin_neighbour(const char *does)
{
    return strcmp(getenv("STANDIN_NEIGHBOUR") ?: "", does) == 0 && access("neighbour", F_OK) == 0;
}
