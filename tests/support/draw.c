#include "support/draw.h"

static uint64_t state;

static uint64_t next(void)
{
    state += 0x9e3779b97f4a7c15;
    return draw_mix(state);
}

void draw_seed(uint64_t seed)
{
    state = draw_mix(seed);
}

int draw_int(int low, int high)
{
    return low + (int)(next() % (uint64_t)(high - low + 1));
}

double draw_real(void)
{
    return (double)(int64_t)(next() >> 11) * 0x1p-52 - 1;
}
