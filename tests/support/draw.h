/* Seeded random numbers that are the same everywhere. For one thread. */
#pragma once

#include <stdint.h>

void draw_seed(uint64_t seed);

/* From `low` to `high`, both included. */
int draw_int(int low, int high);

/* In [-1, 1). */
double draw_real(void);

/* SplitMix64's finaliser: every bit of the result depends on every bit of `x`. */
static inline uint64_t draw_mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}
