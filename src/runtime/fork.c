/* A child inherits neither CUDA nor threads nor a usable lock, so it asks here before all else. */
#include <unistd.h>

#include "runtime/state.h"

static _Atomic pid_t owner;

void fork_claim(void)
{
    pid_t self = getpid(), first = 0;

    if (!atomic_compare_exchange_strong(&owner, &first, self) && first != self && !runtime.closed)
        runtime.closed = STATUS_FORKED;
}

bool fork_is_owner(void)
{
    return owner == getpid();
}
