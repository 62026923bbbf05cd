/* What every call passes through: the lock, the life of the process, and failure on demand. */
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_bool started, ready, forked;

_Noreturn void standin_misuse(const char *format, ...)
{
    char text[512];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    (void)fprintf(stderr, "CUDA stand-in: misuse: %s\n", text);
    abort();
}

static void after_fork(void)
{
    forked = started;
}

__attribute__((constructor)) static void at_load(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

__attribute__((destructor)) static void at_end(void)
{
    DRIVER_LOCK();

    if (locked)
        machine_write_stats();
}

bool driver_started(void)
{
    return started && !forked;
}

bool driver_lock(void)
{
    return driver_started() && pthread_mutex_lock(&lock) == 0;
}

void driver_unlock(const bool *locked)
{
    if (*locked)
        pthread_mutex_unlock(&lock);
}

static bool due_to_fail(const char *name)
{
    struct machine *machine = &standin_machine;

    machine->calls++;
    if (machine->fail_at == 0 || !strstr(name, machine->fail_in))
        return false;
    machine->counted_calls++;
    return machine->counted_calls == machine->fail_at ||
           (machine->counted_calls > machine->fail_at && machine->fail_mode == FAIL_ONWARD);
}

static void hold(const char *name)
{
    const char *text = getenv("STANDIN_HOLD");

    if (!text || !strstr(name, text))
        return;
    close(open("held", O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    while (access("go", F_OK) != 0)
        usleep(1000);
}

/* A sticky failure of a call that names no device loses them all. */
static CUresult outcome(const char *name, CUcontext device, CUresult error)
{
    struct machine *machine = &standin_machine;

    hold(name);
    if (due_to_fail(name)) {
        machine->failures++;
        if (machine->fail_mode != FAIL_STICKY)
            return error;
        for (int i = 0; i < machine->device_count; i++)
            machine->devices[i].lost |= !device || device == &machine->devices[i];
        return CUDA_ERROR_ECC_UNCORRECTABLE;
    }
    return device && device->lost ? CUDA_ERROR_ECC_UNCORRECTABLE : CUDA_SUCCESS;
}

CUresult driver_call(const char *name, CUcontext device, CUresult error)
{
    capture_check(name);
    return ready && !forked ? outcome(name, device, error) : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult standin_call(const char *name, CUcontext context)
{
    DRIVER_LOCK();

    if (!locked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!standin_context() || (context && context != standin_context()))
        standin_misuse("%s needs its handle's context to be current", name);
    return driver_call(name, standin_context(), CUDA_ERROR_UNKNOWN);
}

int64_t standin_failures(void)
{
    DRIVER_LOCK();

    return standin_machine.failures;
}

static atomic_bool starting;

__attribute__((destructor)) static void check_exit(void)
{
    STANDIN_REQUIRE(!starting);
}

CUresult cuInit(unsigned Flags)
{
    const char *delay_ms = getenv("STANDIN_START_MS");

    STANDIN_REQUIRE(Flags == 0);
    started = true;
    if (delay_ms) {
        starting = true;
        usleep(1000 * (unsigned)strtol(delay_ms, NULL, 10));
        starting = false;
    }
    DRIVER_LOCK();

    if (!locked)
        return CUDA_ERROR_NOT_INITIALIZED;
    machine_configure();
    CUresult result = outcome(__func__, NULL, CUDA_ERROR_UNKNOWN);

    if (result == CUDA_SUCCESS && standin_machine.visible_count == 0)
        return CUDA_ERROR_NO_DEVICE;
    ready = ready || result == CUDA_SUCCESS;
    return result;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    machine_configure();
    *driverVersion = standin_machine.driver_version;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
#define NAME(result)                                                                               \
    case result:                                                                                   \
        *pStr = #result;                                                                           \
        return CUDA_SUCCESS

    switch (error) {
        NAME(CUDA_SUCCESS);
        NAME(CUDA_ERROR_OUT_OF_MEMORY);
        NAME(CUDA_ERROR_NOT_INITIALIZED);
        NAME(CUDA_ERROR_NO_DEVICE);
        NAME(CUDA_ERROR_INVALID_DEVICE);
        NAME(CUDA_ERROR_ECC_UNCORRECTABLE);
        NAME(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
        NAME(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
        NAME(CUDA_ERROR_NOT_READY);
        NAME(CUDA_ERROR_UNKNOWN);
    default:
        *pStr = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}
