/* The kernel's record of written pages, for watch.c. A mapping is registered with a userfaultfd,
 * and its pages are then protected. A write lifts its page's protection without waking anybody, and
 * PAGEMAP_SCAN finds such pages.
 *
 * The kernel_is functions need no lock. The others must be called one at a time. */
#pragma once

#include "base/arith.h"
#include "base/array.h"

/* Addresses from `begin` up to `end`. Every span given to the functions below is whole pages. */
struct span {
    int64_t begin, end;
};

static inline bool span_is_empty(struct span span)
{
    return span.begin >= span.end;
}

static inline struct span span_common(struct span a, struct span b)
{
    return (struct span){max_int(a.begin, b.begin), min_int(a.end, b.end)};
}

static inline bool span_overlaps(struct span a, struct span b)
{
    return !span_is_empty(span_common(a, b));
}

/* As watch_obstacle. */
const char *kernel_obstacle(void);

/* The process has one userfaultfd. It counts as not open if the program has closed it, or if it is
 * the parent's. kernel_close leaves a descriptor alone that has become somebody else's. */
bool kernel_open(void);
bool kernel_has_descriptor(void);
void kernel_close(void);

/* These need the descriptor. Registering fails if another userfaultfd has the mapping. */
bool kernel_register(struct span span);
void kernel_unregister(struct span span);
bool kernel_protect(struct span span, bool protect);

/* The private, anonymous and readable mappings that overlap the span, uncut and in order. If there
 * is an error, some are missing. */
typedef ARRAY(struct span) span_array;
span_array kernel_list_mappings(struct span span);

bool kernel_is_free_of_pins(void);
bool kernel_is_mapped(struct span span);

/* Whether all that is mapped in the span is registered. */
bool kernel_is_registered(struct span span);

/* Whether every page is still protected. The span must be mapped, and a few of its bytes are read
 * if it is registered. */
bool kernel_is_unwritten(struct span span);
