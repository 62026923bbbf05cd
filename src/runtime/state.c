#include "runtime/state.h"

static const int WARMING_PATIENCE_S = 20;

struct runtime runtime = {.lock = PTHREAD_MUTEX_INITIALIZER};
_Thread_local bool state_inside __attribute__((tls_model("initial-exec")));

bool state_warming_is_stuck(void)
{
    time_t since = runtime.warming_since;

    return since && time(NULL) > since + WARMING_PATIENCE_S;
}

bool state_lock_unless_stuck(void)
{
    for (int busy = pthread_mutex_trylock(&runtime.lock); busy;) {
        if (state_warming_is_stuck())
            return false;
        busy = pthread_mutex_timedlock(&runtime.lock, &(struct timespec){.tv_sec = time(NULL) + 2});
    }
    return true;
}
