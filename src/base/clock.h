/* No route may depend on the clock while the card has one caller. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <time.h>

/* Does no floating-point arithmetic. */
static inline int64_t clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline double clock_seconds(void)
{
    return 1e-9 * (double)clock_ns();
}

/* Waits for the condition, or until clock_seconds has reached `until_s`. Setting the system's time
 * meanwhile shifts the limit: glibc 2.28 has no pthread_cond_clockwait. */
static inline void clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double until_s)
{
    struct timespec limit;

    clock_gettime(CLOCK_REALTIME, &limit);

    double left_s = until_s - clock_seconds();
    long ns = limit.tv_nsec + (left_s > 0 ? (long)(1e9 * left_s) : 0);
    limit = (struct timespec){limit.tv_sec + ns / 1000000000, ns % 1000000000};
    pthread_cond_timedwait(condition, lock, &limit);
}
