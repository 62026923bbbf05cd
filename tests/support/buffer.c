#include "support/buffer.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arith.h"
#include "support/draw.h"

/* NaN as a float, and as either half of a double. */
static const uint32_t guard = 0x7ffc1234;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "the test's own %s failed\n", what);
        abort();
    }
}

static void protect(char *start, int64_t bytes, int rights)
{
    require(mprotect(start, bytes, rights) == 0, "mprotect");
}

int64_t buffer_page_bytes(void)
{
    return sysconf(_SC_PAGESIZE);
}

struct buffer buffer_create(int64_t bytes)
{
    int64_t page = buffer_page_bytes();
    struct buffer buffer = {.bytes = round_up(max_int(bytes, 1), page)};
    char *mapping = mmap(NULL, buffer.bytes + 2 * page, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    require(mapping != MAP_FAILED, "mmap");
    buffer.base = mapping + page;
    buffer_seal(&buffer);
    return buffer;
}

void buffer_destroy(struct buffer *buffer)
{
    if (buffer->base)
        munmap(buffer->base - buffer_page_bytes(), buffer->bytes + 2 * buffer_page_bytes());
    free(buffer->windows);
    *buffer = (struct buffer){0};
}

void buffer_open(struct buffer *buffer, const char *start, int64_t bytes)
{
    int64_t page = buffer_page_bytes(), offset = start - buffer->base, first = offset / page * page;
    struct window window = {buffer->base + first, round_up(offset + bytes, page) - first};
    struct window *windows = realloc(buffer->windows, (buffer->window_count + 1) * sizeof window);

    require(windows, "realloc");
    buffer->windows = windows;
    buffer->windows[buffer->window_count++] = window;
    protect(window.start, window.bytes, PROT_READ | PROT_WRITE);
    for (int64_t i = 0; i < window.bytes; i += sizeof guard)
        memcpy(window.start + i, &guard, sizeof guard);
}

void buffer_seal(struct buffer *buffer)
{
    protect(buffer->base, buffer->bytes, PROT_READ);
}

uint64_t buffer_fingerprint_range(const char *origin, const char *start, int64_t bytes)
{
    uint64_t sum = 0;

    for (const char *at = start; at < start + bytes; at += sizeof guard) {
        uint32_t word;

        memcpy(&word, at, sizeof word);
        sum += draw_mix((uint64_t)(at - origin) << 30 ^ word);
    }
    return sum;
}

uint64_t buffer_fingerprint(const struct buffer *buffer)
{
    uint64_t sum = 0;

    for (int i = 0; i < buffer->window_count; i++)
        sum += buffer_fingerprint_range(buffer->base, buffer->windows[i].start,
                                        buffer->windows[i].bytes);
    return sum;
}

static void *driver_function(const char *name)
{
    static void *driver;

    if (!driver)
        driver = dlopen("libcuda.so.1", RTLD_NOW);
    require(driver, "dlopen of the driver");
    return dlsym(driver, name);
}

/* cuda.h turns some names into versioned ones, which must happen before they are quoted. */
#define QUOTE(name) #name
#define SUCCEEDS(name, ...)                                                                        \
    (((__typeof__(&(name)))driver_function(QUOTE(name)))(__VA_ARGS__) == CUDA_SUCCESS)

/* A failure that the stand-in aims at the library may hit these calls, so each gets a second try.
 */
#define DRIVER(name, ...) require(SUCCEEDS(name, __VA_ARGS__) || SUCCEEDS(name, __VA_ARGS__), #name)

void buffer_to_device(struct buffer *buffer, int ordinal)
{
    CUcontext context;
    CUdeviceptr device;

    DRIVER(cuInit, 0);
    DRIVER(cuDevicePrimaryCtxRetain, &context, ordinal);
    DRIVER(cuCtxSetCurrent, context);
    DRIVER(cuMemAlloc, &device, buffer->bytes);
    DRIVER(cuMemcpyHtoD, device, buffer->base, buffer->bytes);
    buffer->device = (char *)device;
    memset(buffer->base, 0, buffer->bytes);
}

void buffer_from_device(struct buffer *buffer)
{
    CUdeviceptr device = (CUdeviceptr)buffer->device;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_CONTEXT;
    CUcontext context;

    DRIVER(cuPointerGetAttributes, 1, &attribute, (void *[]){&context}, device);
    DRIVER(cuCtxSetCurrent, context);
    DRIVER(cuMemcpyDtoH, buffer->base, device, buffer->bytes);
    DRIVER(cuMemFree, device);
    buffer->device = NULL;
}
