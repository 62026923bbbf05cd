/* Copies and fills. Pinned and device memory are touched when the copy runs. Pageable memory is
 * touched before the call returns, though an upload from it may reach the device later. */
#include <stdlib.h>
#include <string.h>

#include "driver.h"

struct copy {
    struct region from, to;
};

/* An upload from pageable memory, with the data as it was during the call. */
struct staged {
    struct region to;
    char data[];
};

struct fill {
    struct region to;
    int value;
};

/* Locates the regions again: memory that was freed in the meantime faults. */
static void run_copy(void *closure)
{
    const struct copy *copy = closure;
    const char *from = memory_locate(copy->from).host;
    char *to = memory_locate(copy->to).host;

    for (int64_t j = 0; j < copy->to.height; j++) {
        const char *source = from + j * copy->from.pitch;
        char *target = to + j * copy->to.pitch;

        STANDIN_REQUIRE(labs(target - source) >= copy->to.width);
        memcpy(target, source, copy->to.width);
    }
    if (memory_locate(copy->from).device && !memory_locate(copy->to).device &&
        copy->to.width * copy->to.height >= 4096)
        standin_spoil("download", TYPE_D, to, copy->to.width / 8, copy->to.height,
                      copy->to.pitch / 8);
}

static struct region staged_region(struct staged *staged)
{
    return (struct region){staged->data, staged->to.width, staged->to.height, staged->to.width};
}

static void run_staged(void *closure)
{
    struct staged *staged = closure;

    run_copy(&(struct copy){staged_region(staged), staged->to});
}

static void queue_staged(struct copy copy, CUstream stream)
{
    size_t bytes = sizeof(struct staged) + copy.to.width * copy.to.height;
    struct staged *staged = malloc(bytes);

    STANDIN_REQUIRE(staged);
    staged->to = copy.to;
    run_copy(&(struct copy){copy.from, staged_region(staged)});
    stream_queue(stream, run_staged, staged, bytes);
    free(staged);
}

static void count(CUcontext from, CUcontext to, int64_t bytes)
{
    if (from == to)
        return;
    if (!from)
        to->bytes_up += bytes;
    else if (!to)
        from->bytes_down += bytes;
    else if (from->reaches[to->ordinal] || to->reaches[from->ordinal])
        to->bytes_peer += bytes;
    else
        to->bytes_relayed += bytes;
}

static CUresult submit(struct copy copy, CUstream stream)
{
    if (copy.to.width == 0 || copy.to.height == 0)
        return CUDA_SUCCESS;
    struct place from = memory_locate(copy.from), to = memory_locate(copy.to);

    STANDIN_REQUIRE(driver_current() && (from.device || to.device));
    count(from.device, to.device, copy.to.width * copy.to.height);
    if (from.pageable)
        queue_staged(copy, stream);
    else
        stream_queue(stream, run_copy, &copy, sizeof copy);
    return to.pageable ? standin_finish(stream) : CUDA_SUCCESS;
}

static struct region line(const void *data, size_t bytes)
{
    return (struct region){(char *)data, (int64_t)bytes, 1, (int64_t)bytes};
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    DRIVER_ENTER(stream_device(hStream), CUDA_ERROR_UNKNOWN);
    struct copy copy = {line(memory_pointer(src), ByteCount), line(memory_pointer(dst), ByteCount)};

    return submit(copy, hStream);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return cuMemcpyAsync(dstDevice, (CUdeviceptr)srcHost, ByteCount, NULL);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    CUresult result = cuMemcpyAsync((CUdeviceptr)dstHost, srcDevice, ByteCount, NULL);

    return result == CUDA_SUCCESS ? standin_finish(NULL) : result;
}

static struct region rectangle(const CUDA_MEMCPY2D *copy, CUmemorytype type, const void *host,
                               CUdeviceptr device, size_t pitch)
{
    STANDIN_REQUIRE(pitch >= copy->WidthInBytes && pitch <= INT32_MAX);
    STANDIN_REQUIRE(type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE ||
                    type == CU_MEMORYTYPE_UNIFIED);
    return (struct region){type == CU_MEMORYTYPE_HOST ? (char *)host : memory_pointer(device),
                           (int64_t)copy->WidthInBytes, (int64_t)copy->Height, (int64_t)pitch};
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    DRIVER_ENTER(stream_device(hStream), CUDA_ERROR_UNKNOWN);
    const CUDA_MEMCPY2D *p = pCopy;
    struct copy copy = {rectangle(p, p->srcMemoryType, p->srcHost, p->srcDevice, p->srcPitch),
                        rectangle(p, p->dstMemoryType, p->dstHost, p->dstDevice, p->dstPitch)};

    copy.from.data += p->srcY * p->srcPitch + p->srcXInBytes;
    copy.to.data += p->dstY * p->dstPitch + p->dstXInBytes;
    return submit(copy, hStream);
}

static void run_fill(void *closure)
{
    const struct fill *fill = closure;
    char *to = memory_locate(fill->to).host;

    for (int64_t j = 0; j < fill->to.height; j++)
        memset(to + j * fill->to.pitch, fill->value, fill->to.width);
}

CUresult cuMemsetD2D8Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width,
                           size_t Height, CUstream hStream)
{
    DRIVER_ENTER(stream_device(hStream), CUDA_ERROR_UNKNOWN);
    struct region to = {memory_pointer(dstDevice), (int64_t)Width, (int64_t)Height,
                        (int64_t)dstPitch};

    if (standin_matrix(to.data, to.width, to.height, to.pitch, 1))
        standin_queue(hStream, run_fill, &(struct fill){to, uc}, sizeof(struct fill));
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    return cuMemsetD2D8Async(dstDevice, N, uc, N, 1, hStream);
}
