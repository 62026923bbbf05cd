/* The clock and the median that the benchmark programs share. */
#pragma once

#include <stdlib.h>
#include <time.h>

static inline double timing_now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static inline int timing_compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the times. Of an even count, the median is the lower of the middle two. */
static inline double timing_median(double *times, int count)
{
    qsort(times, (size_t)count, sizeof(*times), timing_compare);
    return times[(count - 1) / 2];
}
