/* Devices and their primary contexts. */
#include <stdio.h>

#include "driver.h"
#include "neighbour.h"

static _Thread_local CUcontext current;

CUcontext standin_context(void)
{
    return current;
}

CUcontext driver_current(void)
{
    if (!current && driver_started())
        standin_misuse("no context is current");
    return current;
}

static CUcontext device_at(CUdevice ordinal)
{
    if (!driver_started())
        return NULL;
    STANDIN_REQUIRE(ordinal >= 0 && ordinal < standin_machine.visible_count);
    return standin_machine.visible[ordinal];
}

static bool can_peer(CUcontext device, CUcontext peer)
{
    return device != peer && device->peer_group != 0 && device->peer_group == peer->peer_group;
}

CUresult cuDeviceGetCount(int *count)
{
    DRIVER_ENTER(NULL, CUDA_ERROR_UNKNOWN);
    *count = standin_machine.visible_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    bool exists = driver_started() && ordinal >= 0 && ordinal < standin_machine.visible_count;

    DRIVER_ENTER(exists ? device_at(ordinal) : NULL, CUDA_ERROR_UNKNOWN);
    if (!exists)
        return CUDA_ERROR_INVALID_DEVICE;
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    DRIVER_ENTER(device_at(dev), CUDA_ERROR_UNKNOWN);
    (void)snprintf(name, len, "%s", device_at(dev)->name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    DRIVER_ENTER(device_at(dev), CUDA_ERROR_UNKNOWN);
    *bytes = device_at(dev)->memory_bytes;
    return CUDA_SUCCESS;
}

static int64_t attribute(CUcontext device, CUdevice_attribute which)
{
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return device->capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return device->capability % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return device->sms;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        return device->mhz * 1000;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO:
        return device->fp32_per_fp64;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return 1 + (device - standin_machine.devices);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
        return device->exclusive ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS : CU_COMPUTEMODE_DEFAULT;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
        return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
        return 1;
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
        return 0;
    default:
        standin_misuse("device attribute %d is not modelled", which);
    }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    DRIVER_ENTER(device_at(dev), CUDA_ERROR_UNKNOWN);
    *pi = (int)attribute(device_at(dev), attrib);
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    DRIVER_ENTER(device_at(dev), CUDA_ERROR_UNKNOWN);
    *canAccessPeer = can_peer(device_at(dev), device_at(peerDev));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    DRIVER_ENTER(device_at(dev), CUDA_ERROR_OUT_OF_MEMORY);
    CUcontext device = device_at(dev);

    if (!device->active && standin_neighbour("fills"))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!device->active && standin_neighbour("locks"))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    device->references++;
    if (!device->active)
        device->default_stream = stream_create(device);
    device->active = true;
    device->contexts = 1;
    *pctx = device;
    return CUDA_SUCCESS;
}

void standin_library_starts(int library, int references)
{
    DRIVER_LOCK();

    if (!(current->libraries & 1U << library))
        current->references += references;
    current->libraries |= 1U << library;
}

/* The handle stays the same, and stays current. */
static void destroy(CUcontext device)
{
    stream_finish_device(device);
    memory_reset(device);
    device->active = false;
    device->resets++;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    DRIVER_ENTER(device_at(dev), CUDA_ERROR_UNKNOWN);
    destroy(device_at(dev));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    DRIVER_ENTER(device_at(dev), CUDA_ERROR_UNKNOWN);
    STANDIN_REQUIRE(device_at(dev)->references > 0);
    if (--device_at(dev)->references == 0)
        destroy(device_at(dev));
    return CUDA_SUCCESS;
}

/* These two read the host's tables, so they work on a lost device too. */
CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    DRIVER_LOCK();

    if (!locked)
        return CUDA_ERROR_NOT_INITIALIZED;
    *flags = 0;
    *active = device_at(dev)->active;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    DRIVER_LOCK();

    STANDIN_REQUIRE(ctx && ctx->active);
    *ctxId = (unsigned long long)ctx->resets * DEVICES_MAX + ctx->ordinal;
    return CUDA_SUCCESS;
}

/* The current context is the thread's own state, so these two work on a lost device too. */
CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    if (!driver_started())
        return CUDA_ERROR_NOT_INITIALIZED;
    *pctx = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    DRIVER_LOCK();
    CUresult result = driver_call(__func__, ctx ? ctx : current, CUDA_ERROR_UNKNOWN);

    if (result != CUDA_SUCCESS && result != CUDA_ERROR_ECC_UNCORRECTABLE)
        return result;
    current = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_UNKNOWN);
    *device = current->ordinal;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_UNKNOWN);
    stream_finish_device(current);
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_UNKNOWN);
    STANDIN_REQUIRE(peerContext && peerContext != current && Flags == 0);
    if (!can_peer(current, peerContext))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (current->reaches[peerContext->ordinal])
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    current->reaches[peerContext->ordinal] = true;
    return CUDA_SUCCESS;
}
