/* Integer and unit helpers. The library links no libm, so these stand in for fmin and fmax. */
#pragma once

#include <stdint.h>

#include "base/kernel_function.h"

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)
#define PAGE_BYTES (4 * KIB)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

KERNEL_FUNCTION int64_t min_int(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

KERNEL_FUNCTION int64_t max_int(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamp_int(int64_t value, int64_t low, int64_t high)
{
    return min_int(max_int(value, low), high);
}

static inline int64_t div_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t value, int64_t multiple)
{
    return div_up(value, multiple) * multiple;
}

static inline double min_real(double a, double b)
{
    return a < b ? a : b;
}

KERNEL_FUNCTION double max_real(double a, double b)
{
    return a > b ? a : b;
}

/* Knuth's MMIX generator. Its high bits are the good ones. */
static inline uint64_t random_next(uint64_t *state)
{
    return *state = *state * 6364136223846793005U + 1442695040888963407U;
}
