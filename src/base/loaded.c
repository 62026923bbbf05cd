#include "base/loaded.h"

#include <pthread.h>

static pthread_mutex_t walking = PTHREAD_MUTEX_INITIALIZER;

static void hold(void)
{
    pthread_mutex_lock(&walking);
}

static void release(void)
{
    pthread_mutex_unlock(&walking);
}

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(hold, release, release);
}

int loaded_walk(int (*visit)(struct dl_phdr_info *object, size_t size, void *context),
                void *context)
{
    hold();

    int result = dl_iterate_phdr(visit, context);
    release();
    return result;
}
