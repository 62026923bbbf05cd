/* No route may depend on the clock while the card has one caller. */
#pragma once

#include <pthread.h>
#include <time.h>

static inline double clock_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Waits for the condition, or until clock_seconds has reached `until_s`. */
static inline void clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double until_s)
{
    time_t whole_s = (time_t)until_s;

    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC,
                           &(struct timespec){whole_s, (long)(1e9 * (until_s - (double)whole_s))});
}
