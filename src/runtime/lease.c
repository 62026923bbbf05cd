#include "runtime/lease.h"

#include <sys/mman.h>

#include "base/loaded.h"
#include "runtime/kept.h"

/* Both rings, and a page for the flag. */
static const int64_t PINNED_BYTES = (int64_t)2 * RING_SLOTS * SLOT_BYTES + 4 * KIB;

struct lease *lease_on(struct card *card, int seat)
{
    static struct lease leases[GPUS_MAX][SEATS];
    struct lease *lease = &leases[card->index][seat];

    lease->card = card;
    lease->seat = seat;
    lease->host_memory.is_on_host = lease->host_memory.room.is_lasting = true;
    return lease;
}

static enum status pin_slots(struct lease *lease)
{
    char *memory = pool_map_host(PINNED_BYTES);
    enum status status = memory ? cuda_memory_pin(memory, PINNED_BYTES) : STATUS_NO_MEMORY;

    if (status != STATUS_OK) {
        if (memory)
            munmap(memory, (size_t)PINNED_BYTES);
        return status;
    }
    for (int64_t i = 0; i < RING_SLOTS; i++) {
        lease->up.slots[i].memory = memory + i * SLOT_BYTES;
        lease->down.slots[i].memory = memory + (RING_SLOTS + i) * SLOT_BYTES;
    }
    lease->flag = (int *)(memory + PINNED_BYTES) - 1;
    return STATUS_OK;
}

/* The caller waits for this thread only once it has claimed the work. */
static void *load_blas_early(void *context)
{
    struct card *card = context;

    loaded_await_linker();
    if (!atomic_exchange(&card->load_claimed, true))
        cuda_blas_load(card->oldest_capability);
    return NULL;
}

static enum status open_context(struct card *card)
{
    struct cuda_context *context = card->context;

    if (card->holds_context && cuda_context_life(card->ordinal, context) == card->context_life)
        return STATUS_OK;

    enum status status = cuda_context_open(card->ordinal, &context);
    if (status == STATUS_OK) {
        card->context = context;
        card->holds_context = true;
        card->context_life = cuda_context_life(card->ordinal, context);
        card->kernels = (struct cuda_kernels){0};
    }
    return status;
}

static enum status open_lease(struct lease *lease, struct card *card)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_t loader;

    pthread_mutex_lock(&lock);

    /* cuBLAS loads while the context is made. */
    bool loading = !card->load_claimed && thread_start(&loader, load_blas_early, card);
    enum status status = open_context(card) ?: cuda_context_use(card->context);

    lease->context_life = card->context_life;
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        if (!lease->streams[queue])
            status = status ?: cuda_stream_open(&lease->streams[queue]);
    }
    if (!lease->flag)
        status = status ?: pin_slots(lease);
    if (loading && atomic_exchange(&card->load_claimed, true))
        pthread_join(loader, NULL);
    else if (loading)
        pthread_detach(loader);
    status = status ?: cuda_blas_load(card->oldest_capability);
    status = status ?: cuda_blas_open(lease->streams[QUEUE_COMPUTE], &lease->blas);
    pthread_mutex_unlock(&lock);
    lease->budget_bytes = lease->cap_bytes;
    lease->open = status == STATUS_OK;
    return status;
}

/* After the program has reset the card our handles dangle, and our addresses may be its own. */
static void forget_if_reset(struct lease *lease)
{
    struct card *card = lease->card;

    if (!lease->streams[0] ||
        cuda_context_life(card->ordinal, card->context) == lease->context_life)
        return;
    if (lease->flag)
        munmap(lease->up.slots[0].memory, (size_t)PINNED_BYTES);
    *lease = (struct lease){card, lease->seat, .cap_bytes = lease->cap_bytes,
                            .host_memory = lease->host_memory};
}

enum status lease_admit(const struct lease *lease, struct matrix output)
{
    struct room room = {0};

    if (lease->open || (room_claim_output(&room, output) && room_claim(&room, CARD_HOST_BYTES)))
        return STATUS_OK;
    if (lease->seat > 0)
        seats_limit(lease->seat);
    return STATUS_NO_MEMORY;
}

enum status lease_use(struct lease *lease)
{
    forget_if_reset(lease);
    return lease->open ? cuda_context_use(lease->card->context) : open_lease(lease, lease->card);
}

enum status lease_take(struct lease *lease, int64_t bytes, int64_t limit_bytes, void **memory)
{
    enum status status;

    do
        status = pool_take(&lease->memory, bytes, limit_bytes - lease->card->kept_bytes, memory);
    while (status == STATUS_NO_MEMORY && bytes <= limit_bytes && kept_yield(lease->card));
    return status;
}

enum status lease_free_bytes(const struct lease *lease, int64_t *bytes)
{
    enum status status = cuda_memory_free_bytes(bytes);

    *bytes += kept_unused_bytes(lease->card);
    return status;
}

enum status lease_update_budget(struct lease *lease)
{
    int64_t free_bytes = 0, held_bytes = lease->memory.held_bytes, listings = lease->card->listings;
    enum status status = lease_free_bytes(lease, &free_bytes);

    /* cuBLAS loads its kernels as it needs them, and other programs need room too. What is held
     * counts as free, so that a plan does not depend on whether it went back while idle. */
    int64_t spared_bytes = min_int((free_bytes + held_bytes * listings) / 8, 512 * MIB);
    lease->budget_bytes =
        min_int(held_bytes + max_int(free_bytes - spared_bytes, 0) / listings, lease->cap_bytes);
    return status;
}

bool lease_reach(struct lease *lease, const struct card *source)
{
    if (lease->card->ordinal == source->ordinal)
        return true;
    return cuda_can_peer(lease->card->ordinal, source->ordinal) && lease_use(lease) == STATUS_OK &&
           cuda_context_reach(source->context) == STATUS_OK;
}

bool lease_settle(struct lease *lease)
{
    enum status status = STATUS_FAILED;

    /* An error that outlasts a second try is sticky: the context runs nothing any more. */
    for (int attempt = 0; attempt < 2 && status != STATUS_OK; attempt++) {
        status = lease->card->context ? cuda_context_use(lease->card->context) : STATUS_FAILED;
        for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
            if (lease->streams[queue])
                status = status ?: cuda_stream_finish(lease->streams[queue]);
        }
    }
    lease->up.freed = lease->up.passed = lease->up.claimed;
    lease->down.freed = lease->down.passed = lease->down.claimed;
    return status == STATUS_OK;
}

void lease_trim(struct lease *lease)
{
    forget_if_reset(lease);
    if (lease->memory.count > 0 && cuda_context_use(lease->card->context) == STATUS_OK)
        pool_trim(&lease->memory);
    pool_trim(&lease->host_memory);
}
