/* The state that the files of the stand-in driver share. One recursive lock guards all of it. */
#pragma once

#include "standin.h"

enum { DEVICES_MAX = 16 };

#define DEVICE_COUNTERS(X)                                                                         \
    X(contexts)                                                                                    \
    X(kernels)                                                                                     \
    X(allocations)                                                                                 \
    X(bytes_up)                                                                                    \
    X(bytes_down)                                                                                  \
    X(bytes_peer)    /* received straight from a peer */                                           \
    X(bytes_relayed) /* received from another device without peer access */                        \
    X(held_bytes)                                                                                  \
    X(peak_bytes)

/* A device and its primary context. */
struct CUctx_st {
    char name[64];
    int64_t memory_bytes, taken_bytes, sms, mhz, fp32_per_fp64, capability, peer_group, exclusive;
    int64_t bf16_per_fp32, int8_per_fp32, adder_bits;
    double clock_s;
    int ordinal; /* after CUDA_VISIBLE_DEVICES */
    bool lost, active, reaches[DEVICES_MAX];
    int resets, references;
    unsigned libraries; /* that have taken their references */
    CUstream default_stream;
#define X(name) int64_t name;
    DEVICE_COUNTERS(X)
#undef X
};

enum fail_mode { FAIL_ONCE, FAIL_ONWARD, FAIL_STICKY };

struct machine {
    struct CUctx_st devices[DEVICES_MAX];
    CUcontext visible[DEVICES_MAX];
    int device_count, visible_count, driver_version;
    unsigned seed;
    int64_t fail_at;
    enum fail_mode fail_mode;
    char fail_in[64];
    int64_t calls, counted_calls, failures, pinned_bytes, peak_pinned_bytes;
};

extern struct machine standin_machine;

/* Fills standin_machine from the environment, once. */
void machine_configure(void);
void machine_write_stats(void);

/* Whether cuInit has been called, in this very process. */
bool driver_started(void);
bool driver_lock(void);
void driver_unlock(const bool *locked);

/* Holds the lock to the end of the scope. After a fork, its owner may be gone: it is not taken. */
#define DRIVER_LOCK() __attribute__((cleanup(driver_unlock), unused)) bool locked = driver_lock()

/* Counts a call on `device`, which may be NULL. Gives `error` if this one is to fail once. */
CUresult driver_call(const char *name, CUcontext device, CUresult error);

/* Opens a driver function that can fail. */
#define DRIVER_ENTER(device, error)                                                                \
    DRIVER_LOCK();                                                                                 \
    CUresult entered = driver_call(__func__, device, error);                                       \
    if (entered != CUDA_SUCCESS)                                                                   \
    return entered

/* The current context; it is misuse to have none. */
CUcontext driver_current(void);

CUstream stream_create(CUcontext device);
CUcontext stream_device(CUstream stream);

/* As standin_queue, whichever context is current. */
void stream_queue(CUstream stream, void (*run)(void *closure), const void *closure, size_t bytes);
void stream_finish_device(CUcontext device);

/* Columns of `width` bytes, `pitch` bytes apart. */
struct region {
    char *data;
    int64_t width, height, pitch;
};

struct place {
    char *host;       /* where the host can reach the region */
    CUcontext device; /* NULL for host memory */
    bool pageable;
};

/* It is misuse for a region to cross the edge of an allocation or of pinned memory. */
struct place memory_locate(struct region region);

/* Frees what the context has allocated, and unpins what it has pinned. */
void memory_reset(CUcontext device);

/* It is misuse for a call that could ruin another stream's capture to come from a thread that has
 * not exempted itself. */
void capture_check(const char *name);

static inline char *memory_pointer(CUdeviceptr address)
{
    return (char *)address; /* NOLINT(performance-no-int-to-ptr): addresses are unified */
}
