/* The places on the GPU side. Each has a lease of its own on every card, so calls in different
 * seats overlap. Threads are seated in the order in which they come. Any thread may call. */
#pragma once

#include <stdbool.h>

/* On an H100, four overlap latency-bound calls up to threefold, and eight add little to that. */
enum { SEATS = 4, NO_SEAT = -1 };

/* Waits for the lowest free seat. A thread that is to be `alone` gets seat 0, and keeps all others
 * empty. NO_SEAT if `gives_up`, which is asked now and then, says so; it may be NULL. */
int seats_take(bool alone, bool (*gives_up)(void));

/* To be alone, if nobody is seated or waiting. */
bool seats_try_alone(void);

void seats_give(int seat);

/* While it is set, as the thread in seat 0 may do, only that seat is handed out. */
void seats_narrow(bool is_set);

/* Only the first `count` are handed out from now on. */
void seats_limit(int count);
