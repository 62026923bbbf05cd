#include "runtime/pool.h"

#include <stddef.h>
#include <sys/mman.h>

#include "cuda/cuda.h"

/* A block serves requests down to this fraction of its size. */
enum { SLACK = 4, SMALL_BYTES = 64 * 1024 };

static void drop(struct pool *pool, struct pool_block *block)
{
    if (pool->is_on_host)
        munmap(block->memory, (size_t)block->bytes);
    else
        cuda_memory_give(block->memory);
    pool->held_bytes -= block->bytes;
    *block = pool->blocks[--pool->count];
}

static void drop_unused(struct pool *pool, int64_t from_bytes, int64_t below_bytes)
{
    for (int i = pool->count - 1; i >= 0; i--) {
        struct pool_block *block = &pool->blocks[i];

        if (!block->in_use && block->bytes >= from_bytes && block->bytes < below_bytes)
            drop(pool, block);
    }
}

void pool_trim(struct pool *pool)
{
    drop_unused(pool, 0, INT64_MAX);
}

/* Lending a block and claiming it again take system calls, which only large blocks are worth. */
void pool_lend(struct pool *pool)
{
    for (;;) {
        struct pool_block *largest = NULL;
        int64_t resident_bytes = 0;

        for (struct pool_block *block = pool->blocks; block < pool->blocks + pool->count; block++) {
            if (block->is_lent)
                continue;
            resident_bytes += block->bytes;
            if (!largest || block->bytes > largest->bytes)
                largest = block;
        }
        if (resident_bytes <= POOL_RESIDENT_BYTES)
            return;
        largest->is_lent = madvise(largest->memory, (size_t)largest->bytes, MADV_FREE) == 0;
        if (!largest->is_lent) /* as in a program that locks its memory */
            drop(pool, largest);
    }
}

void pool_put_back(struct pool *pool, const void *memory)
{
    for (int i = 0; i < pool->count; i++)
        pool->blocks[i].in_use &= pool->blocks[i].memory != memory;
}

void pool_recycle(struct pool *pool)
{
    for (int i = 0; i < pool->count; i++)
        pool->blocks[i].in_use = false;
    room_settle(&pool->room);
    if (pool->is_on_host && pool->held_bytes > pool->room.usable_bytes / 16)
        pool_lend(pool);
}

static enum status grow(struct pool *pool, int64_t bytes, int64_t limit_bytes, void **memory)
{
    if (pool->count == POOL_BLOCKS || bytes > limit_bytes - pool->held_bytes ||
        (pool->is_on_host && !room_claim(&pool->room, bytes)))
        return STATUS_NO_MEMORY;

    if (pool->is_on_host)
        *memory = pool_map_host(bytes);

    enum status status = pool->is_on_host ? STATUS_OK : cuda_memory_take(bytes, memory);
    if (status != STATUS_OK || !*memory)
        return status ?: STATUS_NO_MEMORY;
    pool->blocks[pool->count++] =
        (struct pool_block){.memory = *memory, .bytes = bytes, .in_use = true};
    pool->held_bytes += bytes;
    return STATUS_OK;
}

enum status pool_take(struct pool *pool, int64_t bytes, int64_t limit_bytes, void **memory)
{
    struct pool_block *best = NULL;

    bytes = max_int(bytes, 1);
    for (struct pool_block *block = pool->blocks; block < pool->blocks + pool->count; block++) {
        bool fits = block->bytes >= bytes && block->bytes / SLACK <= max_int(bytes, SMALL_BYTES);

        if (!block->in_use && fits && (!best || block->bytes < best->bytes))
            best = block;
    }
    if (best) {
        if (best->is_lent && !room_claim(&pool->room, bytes))
            return STATUS_NO_MEMORY;
        best->in_use = true;
        best->is_lent = false;
        *memory = best->memory;
        return STATUS_OK;
    }

    drop_unused(pool, bytes / 2 + 1, bytes); /* the new block serves in their place */
    enum status status = grow(pool, bytes, limit_bytes, memory);
    if (status == STATUS_NO_MEMORY) {
        pool_trim(pool);
        status = grow(pool, bytes, limit_bytes, memory);
    }
    return status;
}

void *pool_map_host(int64_t bytes)
{
    void *memory =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
    madvise(memory, (size_t)bytes, MADV_DONTFORK);
    return memory;
}
