#include "pipeline/device.h"

#include <sys/mman.h>

#include "base/loaded.h"

/* Both rings, and a page for the split kernel's verdict. */
static const int64_t PINNED_BYTES = (int64_t)2 * RING_SLOTS * TRANSFER_MAX_PIECE_BYTES + 4 * KIB;

static enum status pin_slots(struct device *device)
{
    char *memory = pool_map_host(PINNED_BYTES);
    enum status status = memory ? cuda_memory_pin(memory, PINNED_BYTES) : STATUS_NO_MEMORY;

    if (status != STATUS_OK) {
        if (memory)
            munmap(memory, (size_t)PINNED_BYTES);
        return status;
    }
    for (int64_t i = 0; i < RING_SLOTS; i++) {
        device->up.slots[i].memory = memory + i * TRANSFER_MAX_PIECE_BYTES;
        device->down.slots[i].memory = memory + (RING_SLOTS + i) * TRANSFER_MAX_PIECE_BYTES;
    }
    device->unfit = (int *)(memory + PINNED_BYTES) - 1;
    return STATUS_OK;
}

/* The caller waits for this thread only once it has claimed the work. */
static void *load_blas_early(void *context)
{
    struct device *device = context;

    loaded_await_linker();
    if (!atomic_exchange(&device->load_claimed, true))
        cuda_blas_load(device->oldest_capability);
    return NULL;
}

static enum status open_device(struct device *device)
{
    pthread_t loader;

    /* cuBLAS loads while the context is made. */
    bool loading = !device->load_claimed && thread_start(&loader, load_blas_early, device);
    enum status status =
        device->context ? STATUS_OK : cuda_context_open(device->ordinal, &device->context);

    if (status == STATUS_OK)
        device->context_life = cuda_context_life(device->ordinal, device->context);
    status = status ?: cuda_context_use(device->context);
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        if (!device->streams[queue])
            status = status ?: cuda_stream_open(&device->streams[queue]);
    }
    if (!device->unfit)
        status = status ?: pin_slots(device);
    if (loading && atomic_exchange(&device->load_claimed, true))
        pthread_join(loader, NULL);
    else if (loading)
        pthread_detach(loader);
    status = status ?: cuda_blas_load(device->oldest_capability);
    status = status ?: cuda_blas_open(device->streams[QUEUE_COMPUTE], &device->blas);
    device->budget_bytes = device->memory.cap_bytes;
    device->open = status == STATUS_OK;
    return status;
}

/* After the program has reset the card our handles dangle, and our addresses may be its own. */
static void forget_if_reset(struct device *device)
{
    if (!device->open ||
        cuda_context_life(device->ordinal, device->context) == device->context_life)
        return;
    munmap(device->up.slots[0].memory, (size_t)PINNED_BYTES);
    *device = (struct device){.ordinal = device->ordinal,
                              .card = device->card,
                              .workers = device->workers,
                              .oldest_capability = device->oldest_capability,
                              .lost = device->lost,
                              .memory = pool_of_device_memory(device->memory.cap_bytes),
                              .host_memory = device->host_memory};
}

enum status device_admit(const struct device *device, struct matrix output)
{
    struct room room = {0};

    return device->open || (room_claim_output(&room, output) && room_claim(&room, CARD_HOST_BYTES))
               ? STATUS_OK
               : STATUS_NO_MEMORY;
}

enum status device_use(struct device *device)
{
    forget_if_reset(device);
    return device->open ? cuda_context_use(device->context) : open_device(device);
}

const struct cuda_kernels *device_kernels(struct device *device)
{
    if (!device->tried_kernels)
        kernels_load(&device->card, &device->kernels);
    device->tried_kernels = true;
    return &device->kernels;
}

bool device_reach(struct device *device, const struct device *source)
{
    if (device->ordinal == source->ordinal)
        return true;
    return cuda_can_peer(device->ordinal, source->ordinal) && device_use(device) == STATUS_OK &&
           cuda_context_reach(source->context) == STATUS_OK;
}

enum status device_update_budget(struct device *device)
{
    int64_t free_bytes = 0, held_bytes = device->memory.held_bytes;
    enum status status = cuda_memory_free_bytes(&free_bytes);

    /* cuBLAS loads its kernels as it needs them, and other programs need room too. What is held
     * counts as free, so that a plan does not depend on whether it went back while idle. */
    int64_t spared_bytes = min_int((free_bytes + held_bytes * device->workers) / 8, 512 * MIB);
    device->budget_bytes =
        min_int(held_bytes + max_int(free_bytes - spared_bytes, 0) / device->workers,
                device->memory.cap_bytes);
    return status;
}

bool device_settle(struct device *device)
{
    enum status status = STATUS_FAILED;

    /* An error that outlasts a second try is sticky: the context runs nothing any more. */
    for (int attempt = 0; attempt < 2 && status != STATUS_OK; attempt++) {
        status = device->context ? cuda_context_use(device->context) : STATUS_FAILED;
        for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
            if (device->streams[queue])
                status = status ?: cuda_stream_finish(device->streams[queue]);
        }
    }
    device->up.freed = device->up.passed = device->up.claimed;
    device->down.freed = device->down.passed = device->down.claimed;
    return status == STATUS_OK;
}

void device_trim(struct device *device)
{
    forget_if_reset(device);
    if (device->memory.count > 0 && cuda_context_use(device->context) == STATUS_OK)
        pool_trim(&device->memory);
    pool_trim(&device->host_memory);
}
