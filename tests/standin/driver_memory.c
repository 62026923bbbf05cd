/* Device memory and pinned memory. A device address lies in a range without access rights, and the
 * data in a shadow right after it. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arith.h"
#include "driver.h"

/* A chunk is filled with NaN at its first use, so that a huge allocation costs nothing. */
#define CHUNK_BYTES (64 * KIB)
#define MAPPED_BIT ((CUdeviceptr)1 << 62)

struct block {
    struct block *next;
    char *base;
    int64_t bytes;
    CUcontext device; /* NULL for pinned host memory */
    CUcontext maker;
    bool chunk_used[];
};

static struct block *blocks;

static int64_t shadow_offset(int64_t bytes)
{
    return round_up(bytes + 1, CHUNK_BYTES);
}

/* The link to a block that shares a byte with the range, or to the end of the list. */
static struct block **block_link(const char *start, int64_t bytes)
{
    struct block **link = &blocks;

    for (; *link; link = &(*link)->next) {
        const struct block *block = *link;
        int64_t extent = block->device ? shadow_offset(block->bytes) : block->bytes;

        if (start < block->base + extent && block->base < start + bytes)
            break;
    }
    return link;
}

static void block_add(char *base, int64_t bytes, CUcontext device)
{
    struct block *block = calloc(1, sizeof *block + div_up(bytes, CHUNK_BYTES));

    STANDIN_REQUIRE(block);
    *block = (struct block){
        .next = blocks, .base = base, .bytes = bytes, .device = device, .maker = driver_current()};
    blocks = block;
}

/* Forgets the block that starts at `base`, and returns its size. */
static int64_t block_remove(const char *base)
{
    struct block **link = block_link(base, 1), *block = *link;

    STANDIN_REQUIRE(block && block->base == base);
    int64_t bytes = block->bytes;

    *link = block->next;
    free(block);
    return bytes;
}

static void block_use(struct block *block, int64_t offset, int64_t bytes)
{
    char *shadow = block->base + shadow_offset(block->bytes);

    for (int64_t i = offset / CHUNK_BYTES; i * CHUNK_BYTES < offset + bytes; i++) {
        if (!block->chunk_used[i])
            memset(shadow + i * CHUNK_BYTES, 0xff, CHUNK_BYTES); /* NaN in every precision */
        block->chunk_used[i] = true;
    }
}

struct place memory_locate(struct region region)
{
    int64_t span = (region.height - 1) * region.pitch + region.width;
    struct block *block = *block_link(region.data, region.width);

    if (!block)
        return (struct place){.host = region.data, .pageable = true};
    int64_t offset = region.data - block->base;

    if (offset < 0 || offset + span > block->bytes)
        standin_misuse("bytes %ld to %ld are out of bounds in %s memory of %ld bytes", offset,
                       offset + span, block->device ? "device" : "pinned", block->bytes);
    if (!block->device)
        return (struct place){.host = region.data};
    if (region.pitch <= CHUNK_BYTES)
        block_use(block, offset, span);
    for (int64_t j = 0; region.pitch > CHUNK_BYTES && j < region.height; j++)
        block_use(block, offset + j * region.pitch, region.width);
    return (struct place){region.data + shadow_offset(block->bytes), block->device, false};
}

void *standin_matrix(const void *device, int64_t rows, int64_t cols, int64_t ld,
                     int64_t element_bytes)
{
    DRIVER_LOCK();

    STANDIN_REQUIRE(rows >= 0 && cols >= 0 && ld >= rows);
    if (rows == 0 || cols == 0)
        return NULL;
    STANDIN_REQUIRE((uintptr_t)device % element_bytes == 0);
    struct place place = memory_locate(
        (struct region){(char *)device, rows * element_bytes, cols, ld * element_bytes});
    CUcontext current = driver_current();

    if (!place.device || (place.device != current && !current->reaches[place.device->ordinal]))
        standin_misuse("%p is not device memory that device %d can reach", device,
                       current->ordinal);
    return place.host;
}

void *standin_bytes(const void *device, int64_t bytes)
{
    return standin_matrix(device, bytes, 1, bytes, 1);
}

static int64_t free_bytes(CUcontext device)
{
    return device->memory_bytes - device->taken_bytes - device->held_bytes;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_UNKNOWN);
    *free = free_bytes(driver_current());
    *total = driver_current()->memory_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_OUT_OF_MEMORY);
    CUcontext device = driver_current();
    int64_t bytes = (int64_t)bytesize;

    STANDIN_REQUIRE(bytes > 0);
    if (bytes > free_bytes(device))
        return CUDA_ERROR_OUT_OF_MEMORY;
    int64_t half = shadow_offset(bytes);
    char *base =
        mmap(NULL, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    STANDIN_REQUIRE(base != MAP_FAILED); /* NOLINT(performance-no-int-to-ptr) */
    STANDIN_REQUIRE(mprotect(base + half, half, PROT_READ | PROT_WRITE) == 0);
    block_add(base, bytes, device);
    device->allocations++;
    device->held_bytes += bytes;
    device->peak_bytes = max_int(device->peak_bytes, device->held_bytes);
    *dptr = (CUdeviceptr)base;
    return CUDA_SUCCESS;
}

static void free_block(CUcontext device, char *base)
{
    int64_t bytes = block_remove(base);

    device->held_bytes -= bytes;
    munmap(base, 2 * shadow_offset(bytes));
}

void memory_reset(CUcontext device)
{
    for (struct block *block = blocks, *next; block; block = next) {
        next = block->next;
        if (block->device == device)
            free_block(device, block->base);
        else if (block->maker == device)
            standin_machine.pinned_bytes -= block_remove(block->base);
    }
}

/* Waits for the owner's streams, but not for a peer's. */
CUresult cuMemFree(CUdeviceptr dptr)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_UNKNOWN);
    char *base = memory_pointer(dptr);

    if (!base)
        return CUDA_SUCCESS;
    const struct block *block = *block_link(base, 1);

    STANDIN_REQUIRE(block && block->device);
    CUcontext device = block->device;

    stream_finish_device(device);
    free_block(device, base);
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_OUT_OF_MEMORY);
    struct machine *machine = &standin_machine;
    int64_t bytes = (int64_t)bytesize;

    STANDIN_REQUIRE(p && bytes > 0 && (Flags & CU_MEMHOSTREGISTER_PORTABLE));
    if (*block_link(p, bytes))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    block_add(p, bytes, NULL);
    machine->pinned_bytes += bytes;
    machine->peak_pinned_bytes = max_int(machine->peak_pinned_bytes, machine->pinned_bytes);
    return CUDA_SUCCESS;
}

/* As on a card that cannot use the host's address, the two differ. */
CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_UNKNOWN);
    const struct block *block = *block_link(p, 1);

    STANDIN_REQUIRE(block && !block->device && Flags == 0);
    *pdptr = (CUdeviceptr)p | MAPPED_BIT;
    return CUDA_SUCCESS;
}

void *standin_mapped(const volatile void *device)
{
    STANDIN_REQUIRE((CUdeviceptr)device & MAPPED_BIT);
    return memory_pointer((CUdeviceptr)device & ~MAPPED_BIT);
}

CUresult cuMemHostUnregister(void *p)
{
    DRIVER_ENTER(driver_current(), CUDA_ERROR_UNKNOWN);
    standin_machine.pinned_bytes -= block_remove(p);
    return CUDA_SUCCESS;
}

static void describe(const struct block *block, CUpointer_attribute which, void *value)
{
    CUcontext device = block ? block->device : NULL;

    switch (which) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = device ? CU_MEMORYTYPE_DEVICE : block ? CU_MEMORYTYPE_HOST : 0;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = device ? device->ordinal : block ? 0 : CU_DEVICE_INVALID;
        break;
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = device;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = 0;
        break;
    default:
        standin_misuse("pointer attribute %d is not modelled", which);
    }
}

/* A look-up in the host's tables: it needs no context, and works for a lost device. */
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    DRIVER_LOCK();

    if (!locked)
        return CUDA_ERROR_NOT_INITIALIZED;
    for (unsigned i = 0; i < numAttributes; i++)
        describe(*block_link(memory_pointer(ptr), 1), attributes[i], data[i]);
    return CUDA_SUCCESS;
}
