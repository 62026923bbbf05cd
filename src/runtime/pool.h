/* Blocks of memory that are kept from one call to the next, since getting them takes longer than a
 * mid-sized call does. */
#pragma once

#include "base/room.h"
#include "base/status.h"

enum { POOL_BLOCKS = 128, POOL_RESIDENT_BYTES = 32 * MIB };

/* It starts as zero, but on the host with `is_on_host` and a lasting room. */
struct pool {
    int64_t held_bytes;
    bool is_on_host;
    struct room room; /* on the host: the claims since pool_recycle */
    int count;
    struct pool_block {
        void *memory;
        int64_t bytes;
        bool in_use;
        bool is_lent; /* the kernel may take its pages, and counts them as free */
    } blocks[POOL_BLOCKS];
};

/* The memory is the caller's until pool_recycle. The pool does not grow beyond `limit_bytes`, nor
 * beyond the room in the host's memory. */
enum status pool_take(struct pool *pool, int64_t bytes, int64_t limit_bytes, void **memory);

/* Makes a block available again, if it is this pool's. */
void pool_put_back(struct pool *pool, const void *memory);

/* Makes every block available again. A host pool that holds much of the free memory lends it. */
void pool_recycle(struct pool *pool);

/* Lends all but POOL_RESIDENT_BYTES of a host pool to the kernel, out of the way of the
 * program's next allocation. That and taking them back add a tenth to a short factorization. */
void pool_lend(struct pool *pool);

/* Gives back every block that is not in use. */
void pool_trim(struct pool *pool);

/* Anonymous memory on huge pages, or NULL. A child process does not inherit it. */
void *pool_map_host(int64_t bytes);
