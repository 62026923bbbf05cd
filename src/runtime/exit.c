/* CUDA is torn down at exit, so wait for the calls in flight and send later ones to the CPU. */
#include <stdlib.h>

#include "runtime/state.h"

/* glibc runs these for the exiting thread before any atexit handler or static destructor. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __cxa_thread_atexit_impl(void (*handler)(void *), void *argument, void *library);

static void close_for_exit(void)
{
    if (state_inside)
        return;
    runtime.closed = STATUS_EXITING; /* even with no owner yet: `warm` may be about to start CUDA */
    if (fork_is_owner() && seats_take(true, state_warming_is_stuck) != NO_SEAT)
        seats_give(0);
}

static void main_thread_exits(void *unused)
{
    (void)unused;
    close_for_exit();
}

void exit_watch_main_thread(void)
{
    __cxa_thread_atexit_impl(main_thread_exits, NULL, &runtime);
}

void exit_watch_again(void)
{
    atexit(close_for_exit);
}
