/* Memory for operands, in which a stray write shows. A failure to get any aborts. */
#pragma once

#include <stdint.h>

struct window {
    char *start;
    int64_t bytes;
};

/* A read-only range with writable windows, between two pages without any access. */
struct buffer {
    char *base;
    int64_t bytes;
    struct window *windows;
    int window_count;
    char *device; /* the copy in GPU memory, while there is one */
};

int64_t buffer_page_bytes(void);

/* Rounds up to whole pages. Only the windows take memory, so it may be huge. */
struct buffer buffer_create(int64_t bytes);
void buffer_destroy(struct buffer *buffer);

/* Makes the pages of this range writable, and fills them with a NaN that no arithmetic makes. */
void buffer_open(struct buffer *buffer, const char *start, int64_t bytes);

/* Makes all of it read-only. */
void buffer_seal(struct buffer *buffer);

/* A sum with a term for each word and its distance from `origin`, so parts can be subtracted. */
uint64_t buffer_fingerprint_range(const char *origin, const char *start, int64_t bytes);
uint64_t buffer_fingerprint(const struct buffer *buffer);

/* Copies to and from a GPU's memory, as a CUDA program would: on the default stream of the primary
 * context, which stays current. The host's copy is overwritten in between. */
void buffer_to_device(struct buffer *buffer, int ordinal);
void buffer_from_device(struct buffer *buffer);
