/* The kernel has one bit for each page, which overlapping watches must share. The rule is that a
 * page of a live watch is never protected again, and never released. */
#include "base/watch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/watch_kernel.h"

struct watch {
    struct span range;
    struct span pages;      /* the whole ones, which lie between the two ends */
    struct span mappings;   /* those that held the pages at first */
    int64_t generation;     /* of the descriptor that it was registered with */
    atomic_bool is_spoiled; /* the kernel's record no longer speaks for it */
    struct watch *next;
    char ends[]; /* the bytes before the pages, then those after */
};

/* watch_is_clean takes no lock. It asks last whether the watch is live, and a watch stops being so
 * before anything is erased. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watch *watches; /* of this generation */
static _Atomic int64_t generation;

static bool is_live(const struct watch *watch)
{
    return watch->generation == generation && !watch->is_spoiled;
}

static void end_generation(void)
{
    generation++;
    watches = NULL;
    kernel_close();
}

/* The child's copy of the descriptor would keep the parent's mappings registered. */
static void in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    end_generation();
}

static void guard_forks(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

static void take_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, guard_forks);
    pthread_mutex_lock(&lock);
    if (!kernel_has_descriptor())
        end_generation();
}

static void drop_lock(void)
{
    if (!watches)
        end_generation();
    pthread_mutex_unlock(&lock);
}

const char *watch_obstacle(void)
{
    take_lock();

    const char *obstacle = kernel_obstacle();
    drop_lock();
    return obstacle;
}

static struct span pages_around(struct span range)
{
    int64_t page_bytes = getpagesize();

    return (struct span){range.begin / page_bytes * page_bytes, round_up(range.end, page_bytes)};
}

static struct span pages_within(struct span range)
{
    int64_t page_bytes = getpagesize();
    int64_t begin = min_int(round_up(range.begin, page_bytes), range.end);

    return (struct span){begin, max_int(begin, range.end / page_bytes * page_bytes)};
}

/* The first live watch, from `watch` on, that has a page in the span. */
static struct watch *find_live(struct watch *watch, struct span span)
{
    while (watch && !(is_live(watch) && span_overlaps(watch->pages, span)))
        watch = watch->next;
    return watch;
}

/* Leaves out the pages of the live watches from `others` on. */
static bool protect_except(struct span span, struct watch *others, bool protect)
{
    struct watch *other = find_live(others, span);

    if (!other)
        return span_is_empty(span) || kernel_protect(span, protect);
    return protect_except((struct span){span.begin, other->pages.begin}, other->next, protect) &&
           protect_except((struct span){other->pages.end, span.end}, other->next, protect);
}

/* The address may be another mapping's by now, even one of the program's own userfaultfd, which
 * some kernels would let us unregister. Registering again tells them apart. */
static void release(const struct watch *watch)
{
    span_array mappings = kernel_list_mappings(watch->mappings);

    for (int i = 0; i < mappings.count; i++) {
        struct span mapping = mappings.at[i];

        if (!kernel_is_registered(mapping) || !kernel_register(mapping))
            continue;
        if (find_live(watches, mapping))
            protect_except(span_common(watch->pages, mapping), watches, false);
        else
            kernel_unregister(mapping);
    }
    free(mappings.at);
}

/* The mappings that hold the pages, or an empty span if any page is unfit. */
static struct span find_mappings(struct span pages)
{
    span_array mappings = kernel_list_mappings(pages);
    struct span all = {pages.begin, pages.begin};

    for (int i = 0; i < mappings.count && mappings.at[i].begin <= all.end; i++)
        all = (struct span){min_int(all.begin, mappings.at[i].begin), mappings.at[i].end};
    free(mappings.at);
    return all.end >= pages.end ? all : (struct span){0};
}

/* Registering hides that a mapping is new, and protecting hides that a page was written. */
static void spoil_those_with_evidence(const struct watch *newcomer)
{
    for (struct watch *other = watches; other; other = other->next) {
        if (!kernel_is_registered(span_common(other->pages, newcomer->mappings)) ||
            !kernel_is_unwritten(span_common(other->pages, newcomer->pages)))
            other->is_spoiled = true;
    }
}

/* Whole mappings are registered, because a part would become a mapping of its own and make mremap
 * fail. Pins are sought again after the protection, since only a later one counts as a write. */
static bool protect_pages(struct watch *watch)
{
    if (span_is_empty(watch->pages))
        return true;
    watch->mappings = find_mappings(watch->pages);
    if (span_is_empty(watch->mappings))
        return false;
    spoil_those_with_evidence(watch);
    if (kernel_register(watch->mappings) && protect_except(watch->pages, watches, true) &&
        kernel_is_free_of_pins())
        return true;
    release(watch);
    return false;
}

static bool enlist(struct watch *watch)
{
    take_lock();

    bool is_watched = !kernel_obstacle() && kernel_is_free_of_pins() &&
                      (watches || kernel_open()) && protect_pages(watch);
    if (is_watched) {
        watch->generation = generation;
        watch->next = watches;
        watches = watch;
    }
    drop_lock();
    return is_watched;
}

struct watch *watch_begin(const void *begin, int64_t bytes)
{
    struct span range = {(intptr_t)begin, (intptr_t)begin + bytes}, pages = pages_within(range);
    int64_t head_bytes = pages.begin - range.begin, tail_bytes = range.end - pages.end;

    if (bytes <= 0 || !kernel_is_mapped(pages_around(range)))
        return NULL;

    struct watch *watch = calloc(1, sizeof *watch + head_bytes + tail_bytes);
    if (!watch)
        return NULL;
    watch->range = range;
    watch->pages = pages;
    if (!enlist(watch)) {
        free(watch);
        return NULL;
    }
    memcpy(watch->ends, begin, head_bytes);
    memcpy(watch->ends + head_bytes, (const void *)pages.end, tail_bytes);
    return watch;
}

static bool matches_copy(struct span part, struct span end, const char *copy)
{
    part = span_common(part, end);
    return span_is_empty(part) || !memcmp((const void *)part.begin, copy + (part.begin - end.begin),
                                          part.end - part.begin);
}

bool watch_is_clean(struct watch *watch, const void *begin, int64_t bytes)
{
    struct span part = {(intptr_t)begin, (intptr_t)begin + bytes}, around = pages_around(part);
    struct span head = {watch->range.begin, watch->pages.begin};
    struct span tail = {watch->pages.end, watch->range.end};

    return bytes >= 0 && part.begin >= head.begin && part.end <= tail.end &&
           kernel_is_mapped(around) && kernel_is_unwritten(span_common(around, watch->pages)) &&
           matches_copy(part, head, watch->ends) &&
           matches_copy(part, tail, watch->ends + (head.end - head.begin)) && is_live(watch);
}

bool watch_is_readable(const void *begin, int64_t bytes)
{
    take_lock();

    struct span mappings =
        find_mappings(pages_around((struct span){(intptr_t)begin, (intptr_t)begin + bytes}));
    drop_lock();
    return !span_is_empty(mappings);
}

bool watch_is_replaced(const struct watch *watch)
{
    return !kernel_is_mapped(watch->pages) || !kernel_is_registered(watch->pages);
}

void watch_end(struct watch *watch)
{
    if (!watch)
        return;
    take_lock();
    for (struct watch **link = &watches; *link; link = &(*link)->next) {
        if (*link == watch) {
            *link = watch->next;
            release(watch);
            break;
        }
    }
    drop_lock();
    free(watch);
}
