/* Blocks of memory that are kept from one call to the next, since getting them takes longer than a
 * mid-sized call does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

enum { POOL_BLOCKS = 128 };

struct pool {
    enum status (*take)(int64_t bytes, void **memory);
    void (*give)(void *memory, int64_t bytes);
    int64_t cap_bytes, held_bytes;
    int count;
    struct pool_block {
        void *memory;
        int64_t bytes;
        bool in_use;
    } blocks[POOL_BLOCKS];
};

/* The memory is the caller's until pool_recycle. The pool does not grow beyond `limit_bytes`, which
 * is at most its cap. */
enum status pool_take(struct pool *pool, int64_t bytes, int64_t limit_bytes, void **memory);

/* Makes every block available again. */
void pool_recycle(struct pool *pool);

/* Gives back every block that is not in use. */
void pool_trim(struct pool *pool);

/* Anonymous memory on huge pages, or NULL. A child process does not inherit it. */
void *pool_map_host(int64_t bytes);
struct pool pool_of_host_memory(void);
struct pool pool_of_device_memory(int64_t cap_bytes);
