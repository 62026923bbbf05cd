#include <cuda.h>
#include <dlfcn.h>
#include <glob.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/loaded.h"
#include "cuda/cuda.h"
#include "cuda/library.h"

#define DRIVER_FILE "libcuda.so.1"
#define QUOTE(symbol) #symbol

/* cuda.h maps this name to a symbol that only drivers from CUDA 12.8 have. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end);

/* Every driver function that the library calls. cuda.h maps some names to versioned symbols. */
#define DRIVER_ENTRIES(X)                                                                          \
    X(cuInit)                                                                                      \
    X(cuDriverGetVersion)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceTotalMem)                                                                            \
    X(cuDeviceCanAccessPeer)                                                                       \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuDevicePrimaryCtxGetState)                                                                  \
    X(cuThreadExchangeStreamCaptureMode)                                                           \
    X(cuCtxGetId)                                                                                  \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxSetCurrent)                                                                             \
    X(cuCtxSynchronize)                                                                            \
    X(cuCtxEnablePeerAccess)                                                                       \
    X(cuMemGetInfo)                                                                                \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemHostUnregister)                                                                         \
    X(cuMemHostRegister)                                                                           \
    X(cuMemHostGetDevicePointer)                                                                   \
    X(cuMemcpyAsync)                                                                               \
    X(cuMemcpy2DAsync)                                                                             \
    X(cuMemsetD2D8Async)                                                                           \
    X(cuPointerGetAttributes)                                                                      \
    X(cuStreamCreate)                                                                              \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)                                                                           \
    X(cuEventCreate)                                                                               \
    X(cuEventRecord)                                                                               \
    X(cuEventElapsedTime)                                                                          \
    X(cuEventQuery)                                                                                \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleGetFunction)                                                                         \
    X(cuLaunchKernel)

static struct {
#define X(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    DRIVER_ENTRIES(X)
#undef X
} driver;

static int driver_version;

static enum status translate(CUresult result, const char *function)
{
    const char *name = NULL;

    if (result == CUDA_SUCCESS)
        return STATUS_OK;
    driver.cuGetErrorName(result, &name);

    enum status other = result == CUDA_ERROR_DEVICE_UNAVAILABLE ? STATUS_BUSY : STATUS_FAILED;
    return library_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? STATUS_NO_MEMORY : other, "%s: %s",
                        function, name ? name : "unknown error");
}

#define CALL(function, ...) translate(driver.function(__VA_ARGS__), #function)

bool cuda_may_have_cards(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");

    /* The list ends at an entry that is neither an index nor a GPU- or MIG- name. */
    if (visible && !(*visible >= '0' && *visible <= '9') && *visible != 'G' && *visible != 'M' &&
        *visible != ' ')
        return false;

    /* A file that is found, but not loaded yet, leaves no error. */
    dlerror();
    return dlopen(DRIVER_FILE, RTLD_LAZY | RTLD_NOLOAD) || !dlerror();
}

uint64_t cuda_device_files(void)
{
    uint64_t usable = 0;
    glob_t found;

    if (glob("/dev/{nvidia[0-9]*,dxg}", GLOB_BRACE, NULL, &found) != 0)
        return 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];

        if (access(path, R_OK | W_OK) == 0)
            usable |= 1ULL << strtoul(path + strcspn(path, "0123456789"), NULL, 10) % 64;
    }
    globfree(&found);
    return usable;
}

enum status cuda_start(int *card_count)
{
    void *library = loaded_open(DRIVER_FILE, RTLD_NOW);
    bool complete = true;

    *card_count = 0;
    if (!library)
        return library_fail(STATUS_NO_GPU, "NVIDIA's driver (" DRIVER_FILE ") is not installed");
#define X(name) complete &= (*(void **)&driver.name = dlsym(library, QUOTE(name))) != NULL;
    DRIVER_ENTRIES(X)
#undef X
    if (complete && CALL(cuDriverGetVersion, &driver_version) != STATUS_OK)
        return STATUS_NO_GPU;
    if (driver_version < 12000)
        return library_fail(STATUS_FAILED, "the driver is too old; CUDA 12 needs 525 or later");

    loaded_hold();
    CUresult result = driver.cuInit(0);
    loaded_release();
    if (result == CUDA_ERROR_NO_DEVICE)
        return library_fail(STATUS_NO_GPU, "no GPU is visible");
    return result ? translate(result, "cuInit") : CALL(cuDeviceGetCount, card_count);
}

int cuda_driver_version(void)
{
    return driver_version;
}

enum status cuda_describe(int ordinal, struct cuda_card *card)
{
    int mode = 0;
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } wanted[] = {
        {&card->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&card->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&card->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {&card->clock_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
        {&card->fp32_per_fp64, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
        {&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE},
        {&card->pci_domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID},
        {&card->pci_bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID},
        {&card->pci_device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID},
    };
    CUdevice device = 0;
    size_t bytes = 0;
    enum status status = CALL(cuDeviceGet, &device, ordinal);

    status = status ?: CALL(cuDeviceGetName, card->name, sizeof card->name, device);
    status = status ?: CALL(cuDeviceTotalMem, &bytes, device);
    for (int i = 0; i < COUNT_OF(wanted); i++)
        status = status ?: CALL(cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute, device);
    card->memory_bytes = (int64_t)bytes;
    card->is_exclusive = mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
    return status;
}

bool cuda_can_peer(int ordinal, int other)
{
    CUdevice device = 0, peer = 0;
    int can = 0;

    return !driver.cuDeviceGet(&device, ordinal) && !driver.cuDeviceGet(&peer, other) &&
           !driver.cuDeviceCanAccessPeer(&can, device, peer) && can;
}

static __typeof__(cuPointerGetAttributes) *_Atomic get_attributes;

bool cuda_driver_is_loaded(void)
{
    static _Atomic uint64_t loads_seen;

    if (get_attributes)
        return true;

    /* A failed dlopen searches the disk, so ask again only when something new was loaded. */
    uint64_t loads = loaded_generation();
    void *library = loads == loads_seen ? NULL : dlopen(DRIVER_FILE, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        get_attributes = dlsym(library, "cuPointerGetAttributes");
    else
        loads_seen = loads;
    return get_attributes != NULL;
}

int cuda_owner(const void *pointer)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    int kind = 0, managed = 0, ordinal = -1;
    void *values[] = {&kind, &managed, &ordinal};

    if (get_attributes(COUNT_OF(wanted), wanted, values, (CUdeviceptr)pointer) != CUDA_SUCCESS)
        return -1;
    return kind == CU_MEMORYTYPE_DEVICE && !managed ? ordinal : -1;
}

int cuda_capture_relax(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

    return driver.cuThreadExchangeStreamCaptureMode(&mode) ? CU_STREAM_CAPTURE_MODE_GLOBAL
                                                           : (int)mode;
}

void cuda_capture_restore(int mode)
{
    driver.cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){(CUstreamCaptureMode)mode});
}

/* A CUdevice is its ordinal. */
bool cuda_context_exists(int ordinal)
{
    unsigned flags = 0;
    int active = 0;

    return !driver.cuDevicePrimaryCtxGetState(ordinal, &flags, &active) && active;
}

enum status cuda_context_close(int ordinal)
{
    return CALL(cuDevicePrimaryCtxRelease, ordinal);
}

uint64_t cuda_context_life(int ordinal, struct cuda_context *context)
{
    unsigned long long id = 0;

    /* A destroyed context must not be asked for its id. */
    return cuda_context_exists(ordinal) && !driver.cuCtxGetId((CUcontext)context, &id) ? id + 1 : 0;
}

enum status cuda_context_current(struct cuda_context **context)
{
    return driver_version < 12000 ? STATUS_NO_GPU : CALL(cuCtxGetCurrent, (CUcontext *)context);
}

enum status cuda_context_open(int ordinal, struct cuda_context **context)
{
    CUdevice device = 0;

    return CALL(cuDeviceGet, &device, ordinal)
               ?: CALL(cuDevicePrimaryCtxRetain, (CUcontext *)context, device);
}

enum status cuda_context_use(struct cuda_context *context)
{
    return CALL(cuCtxSetCurrent, (CUcontext)context);
}

enum status cuda_context_finish(void)
{
    return translate(driver.cuCtxSynchronize(), "cuCtxSynchronize");
}

enum status cuda_context_reach(struct cuda_context *peer)
{
    CUresult result = driver.cuCtxEnablePeerAccess((CUcontext)peer, 0);

    if (result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
        return STATUS_OK;
    return translate(result, "cuCtxEnablePeerAccess");
}

enum status cuda_memory_free_bytes(int64_t *bytes)
{
    size_t available = 0, total = 0;
    enum status status = CALL(cuMemGetInfo, &available, &total);

    *bytes = (int64_t)available;
    return status;
}

enum status cuda_memory_take(int64_t bytes, void **memory)
{
    CUdeviceptr address = 0;
    enum status status = CALL(cuMemAlloc, &address, (size_t)bytes);

    *memory = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    return status;
}

enum status cuda_memory_give(void *memory)
{
    return CALL(cuMemFree, (CUdeviceptr)memory);
}

enum status cuda_memory_pin(void *host, int64_t bytes)
{
    return CALL(cuMemHostRegister, host, (size_t)bytes,
                CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
}

enum status cuda_memory_pin_to_read(void *host, int64_t bytes)
{
    return CALL(cuMemHostRegister, host, (size_t)bytes,
                CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_READ_ONLY);
}

enum status cuda_memory_unpin(void *host)
{
    return CALL(cuMemHostUnregister, host);
}

enum status cuda_matrix_zero(struct matrix device, struct cuda_stream *stream)
{
    size_t element = (size_t)type_bytes(device.type);

    return CALL(cuMemsetD2D8Async, (CUdeviceptr)device.data, (size_t)device.ld * element, 0,
                (size_t)device.rows * element, (size_t)device.cols, (CUstream)stream);
}

enum status cuda_copy(struct matrix from, struct matrix to, struct cuda_stream *stream)
{
    int64_t element = type_bytes(from.type);
    enum status status = STATUS_OK;

    if (matrix_is_empty(from))
        return STATUS_OK;
    if (from.cols == 1 || (from.ld == from.rows && to.ld == to.rows))
        return CALL(cuMemcpyAsync, (CUdeviceptr)to.data, (CUdeviceptr)from.data,
                    (size_t)(from.rows * from.cols * element), (CUstream)stream);

    /* The driver refuses a pitch above CU_DEVICE_ATTRIBUTE_MAX_PITCH, which is 2^31 - 1. */
    if (max_int(from.ld, to.ld) * element > INT32_MAX) {
        for (int64_t col = 0; col < from.cols && !status; col++)
            status = CALL(cuMemcpyAsync, (CUdeviceptr)matrix_at(to, 0, col),
                          (CUdeviceptr)matrix_at(from, 0, col), (size_t)(from.rows * element),
                          (CUstream)stream);
        return status;
    }

    CUDA_MEMCPY2D copy = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = (CUdeviceptr)from.data,
        .srcPitch = (size_t)(from.ld * element),
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = (CUdeviceptr)to.data,
        .dstPitch = (size_t)(to.ld * element),
        .WidthInBytes = (size_t)(from.rows * element),
        .Height = (size_t)from.cols,
    };
    return CALL(cuMemcpy2DAsync, &copy, (CUstream)stream);
}

enum status cuda_stream_open(struct cuda_stream **stream)
{
    return CALL(cuStreamCreate, (CUstream *)stream, CU_STREAM_NON_BLOCKING);
}

enum status cuda_stream_finish(struct cuda_stream *stream)
{
    return CALL(cuStreamSynchronize, (CUstream)stream);
}

enum status cuda_stream_wait(struct cuda_stream *stream, struct cuda_event *event)
{
    return CALL(cuStreamWaitEvent, (CUstream)stream, (CUevent)event, 0);
}

static enum status record(struct cuda_event **event, unsigned flags, struct cuda_stream *stream)
{
    enum status status = *event ? STATUS_OK : CALL(cuEventCreate, (CUevent *)event, flags);

    return status ?: CALL(cuEventRecord, (CUevent)*event, (CUstream)stream);
}

enum status cuda_event_record(struct cuda_event **event, struct cuda_stream *stream)
{
    return record(event, CU_EVENT_DISABLE_TIMING, stream);
}

enum status cuda_stopwatch_start(struct cuda_stopwatch *watch, struct cuda_stream *stream)
{
    return record(&watch->started, CU_EVENT_DEFAULT, stream);
}

enum status cuda_stopwatch_stop(struct cuda_stopwatch *watch, struct cuda_stream *stream,
                                double *seconds)
{
    float ms = 0;
    enum status status = record(&watch->stopped, CU_EVENT_DEFAULT, stream) ?: cuda_stream_finish(stream)
        ?: CALL(cuEventElapsedTime, &ms, (CUevent)watch->started, (CUevent)watch->stopped);

    *seconds = 1e-3 * ms;
    return status;
}

enum status cuda_event_poll(struct cuda_event *event, bool *done)
{
    CUresult result = driver.cuEventQuery((CUevent)event);

    *done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? STATUS_OK : translate(result, "cuEventQuery");
}

enum status cuda_kernel_load(const void *image, const char *const *names, int count,
                             struct cuda_kernel **kernels)
{
    CUmodule module = NULL;
    enum status status = CALL(cuModuleLoadData, &module, image);

    for (int i = 0; i < count; i++)
        status = status ?: CALL(cuModuleGetFunction, (CUfunction *)&kernels[i], module, names[i]);
    return status;
}

enum status cuda_memory_mapped(void *pinned, void **mapped)
{
    return CALL(cuMemHostGetDevicePointer, (CUdeviceptr *)mapped, pinned, 0);
}

enum status cuda_kernel_launch(struct cuda_kernel *kernel, unsigned grid_x, unsigned grid_y,
                               unsigned threads, void *argument, struct cuda_stream *stream)
{
    return CALL(cuLaunchKernel, (CUfunction)kernel, grid_x, grid_y, 1, threads, 1, 1, 0,
                (CUstream)stream, &argument, NULL);
}
