#pragma once

#include <link.h>

/* dl_iterate_phdr, made safe beside a fork: glibc does not reset that function's lock in a child,
 * which would hang at its first BLAS call. */
int loaded_walk(int (*visit)(struct dl_phdr_info *object, size_t size, void *context),
                void *context);

/* Never 0, and grows whenever an object comes or goes. Takes the dynamic linker's lock. */
uint64_t loaded_generation(void);

/* dlopen, likewise: a child forked while a library is being mapped aborts at its next dlopen. */
void *loaded_open(const char *file, int flags);

/* Keeps other threads' forks out of a call that opens libraries by itself. */
void loaded_hold(void);
void loaded_release(void);

/* A caller in a library's constructor holds the dynamic linker's lock, and would wait for ever for
 * a thread that loads something. Such a thread calls this before anyone can wait for it. */
void loaded_await_linker(void);
