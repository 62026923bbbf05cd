#include "base/filling.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/arith.h"
#include "base/workers.h"

enum { HUGE_BYTES = 2 * MIB, CONVINCING_BYTES = MIB, AHEAD_BYTES = 32 * MIB };
enum { POPULATE_WRITE = 23 }; /* for madvise, from Linux 5.14 on; older headers lack it */

/* With this glibc begins such a mapping. Advice for less than all of a mapping would split it, and
 * mremap could then fail. */
struct header {
    size_t offset, bytes_and_flags;
};

enum { IS_MAPPED = 2 };

static char *page_of(const char *address)
{
    return (char *)address - (uintptr_t)address % PAGE_BYTES;
}

bool filling_is_untouched(const char *address)
{
    unsigned char present = 1;

    mincore(page_of(address), 1, &present);
    return !(present & 1);
}

/* A kernel may refuse, and errno may be the program's. */
static void advise(char *page, int64_t bytes, int advice)
{
    int error = errno;

    madvise(page, (size_t)bytes, advice);
    errno = error;
}

void filling_touch(char *begin, const char *end)
{
    advise(page_of(begin), end - page_of(begin), POPULATE_WRITE);
}

/* The items are small pages. One byte brings a whole huge page, if the kernel has one. */
static void touch_huge_pages(const void *first_page, int64_t begin, int64_t end)
{
    for (int64_t page = begin; page < end; page++) {
        char *address = (char *)first_page + page * PAGE_BYTES;

        if ((uintptr_t)address % HUGE_BYTES == 0)
            filling_touch(address, address + 1);
    }
}

/* The bytes of the mapping, or 0 if `block` does not seem to begin one. Only its own page is read.
 */
__attribute__((no_sanitize("address", "thread"))) static int64_t mapped_bytes(const char *block)
{
    const struct header *header = (const struct header *)block - 1;

    if ((const char *)header != page_of(block))
        return 0;
    return header->offset == 0 && header->bytes_and_flags % PAGE_BYTES == IS_MAPPED
               ? (int64_t)(header->bytes_and_flags - IS_MAPPED)
               : 0;
}

void filling_note(char *to, int64_t bytes, int64_t most_bytes, int threads)
{
    static _Thread_local struct {
        char *mapping, *next;
        int64_t bytes, touched_bytes;
    } run __attribute__((tls_model("initial-exec")));

    if (to != run.next) {
        run.mapping = page_of(to);
        run.bytes = mapped_bytes(to);
        run.touched_bytes = CONVINCING_BYTES;
    }
    run.next = to + bytes;

    int64_t ahead = min_int(AHEAD_BYTES, run.bytes - run.touched_bytes);
    if (ahead <= 0 || run.bytes > most_bytes || run.next - run.mapping < run.touched_bytes)
        return;
    if (run.touched_bytes == CONVINCING_BYTES)
        advise(run.mapping, run.bytes, MADV_HUGEPAGE);
    workers_share(touch_huge_pages, run.mapping + run.touched_bytes, ahead / PAGE_BYTES, threads);
    run.touched_bytes += ahead;
}

/* glibc raises its thresholds to the largest mapped block that has been freed, up to 32 MiB.
 * mallopt would overrule the program's own choice. */
void filling_reuse_freed_blocks(void)
{
    static atomic_bool is_done;

    if (is_done || atomic_exchange(&is_done, true))
        return;

    void *volatile block = malloc(31 * MIB);
    free(block);
}
