#pragma once
#include <stdlib.h>
static inline long knob(const char *name, long value)
{
    const char *text = getenv(name);
    return text ? atol(text) : value;
}
