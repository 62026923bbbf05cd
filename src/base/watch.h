/* Tells whether a range of the host's memory has changed. Any thread may call any function, and
 * several may ask about one watch at once. Watches may overlap, and may outlive their memory. The
 * thread must not be cancelled during a call.
 *
 * A device's writes are missed if they go to pages that were pinned before the watch began, and
 * the kernel does not count that pin. The caller must rule out CUDA's own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct watch;

/* NULL if this kernel and container allow watching. If not, a static text: the cause, and how to
 * remove it. */
const char *watch_obstacle(void);

/* NULL unless every later write is sure to be seen: the whole pages of the range must be private,
 * anonymous and readable, and the process must have no pinned or locked memory. The partial pages
 * at both ends may be of any readable kind, because their bytes are copied and compared. So a
 * change there that has been undone is none. */
struct watch *watch_begin(const void *begin, int64_t bytes);

/* True only if this part of the range holds what it held at watch_begin. Whatever is still mapped
 * of the part must be readable.
 *
 * A write taints its whole page. It taints all of the watch once a later watch covers that page.
 * A watch from before a fork is never clean in the child. */
bool watch_is_clean(struct watch *watch, const void *begin, int64_t bytes);

/* Whether every page that the range touches is still of a kind that can be watched. */
bool watch_is_readable(const void *begin, int64_t bytes);

/* Whether the memory has been freed since, and not merely written. */
bool watch_is_replaced(const struct watch *watch);

/* Frees the watch, which may be NULL. Pages that no other watch covers are written at full speed
 * again. */
void watch_end(struct watch *watch);
