#include "base/loaded.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

/* Users of the dynamic linker read, and a fork writes. A waiting writer holds no reader up, so a
 * library's constructor may call BLAS. */
static pthread_rwlock_t linker = PTHREAD_RWLOCK_INITIALIZER;
static _Thread_local struct {
    int reading;
    bool writing;
} own __attribute__((tls_model("initial-exec")));

/* With a limit, since the load may itself be waiting for the forking thread. */
static void before_fork(void)
{
    struct timespec limit;

    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 5;
    own.writing = !own.reading && pthread_rwlock_timedwrlock(&linker, &limit) == 0;
}

static void in_parent(void)
{
    if (own.writing)
        pthread_rwlock_unlock(&linker);
}

static void in_child(void)
{
    in_parent(); /* ThreadSanitizer sees only an unlock */
    linker = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void loaded_hold(void)
{
    if (own.reading++ == 0)
        pthread_rwlock_rdlock(&linker);
}

void loaded_release(void)
{
    if (--own.reading == 0)
        pthread_rwlock_unlock(&linker);
}

int loaded_walk(int (*visit)(struct dl_phdr_info *object, size_t size, void *context),
                void *context)
{
    loaded_hold();

    int result = dl_iterate_phdr(visit, context);
    loaded_release();
    return result;
}

static int read_generation(struct dl_phdr_info *info, size_t size, void *generation)
{
    (void)size;
    *(uint64_t *)generation = info->dlpi_adds + info->dlpi_subs;
    return 1;
}

uint64_t loaded_generation(void)
{
    uint64_t generation = 0;

    loaded_walk(read_generation, &generation);
    return generation;
}

void *loaded_open(const char *file, int flags)
{
    loaded_hold();

    void *handle = dlopen(file, flags);
    loaded_release();
    return handle;
}

void loaded_await_linker(void)
{
    Dl_info unused;

    dladdr(&linker, &unused);
}
