#pragma once

#include <stdbool.h>

#include "routine_list.h"

/* Without the type letter. */
static inline const char *routine_name(enum routine_id routine)
{
    static const char names[][8] = {
#define X(id, name, types) name,
        ROUTINE_LIST(X)
#undef X
    };

    return names[routine];
}

static inline enum family routine_family(enum routine_id routine)
{
    static const enum family families[ROUTINE_COUNT] = ROUTINE_FAMILIES;

    return families[routine];
}

/* Levels 1 and 2 do about one operation for each element that they read. */
static inline bool family_is_one_pass(enum family family)
{
    return family == FAMILY_LEVEL1 || family == FAMILY_LEVEL2;
}
