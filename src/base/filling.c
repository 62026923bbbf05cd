#include "base/filling.h"

#include <stddef.h>
#include <sys/mman.h>

#include "base/arith.h"

enum { PAGE_BYTES = 4096, CONVINCING_BYTES = MIB };

/* With this glibc begins such a mapping. Advice for less than all of a mapping would split it, and
 * mremap could then fail. */
struct header {
    size_t offset, bytes_and_flags;
};

enum { IS_MAPPED = 2 };

/* The bytes of the mapping, or 0 if it does not look like one. The header is in the same page as
 * `block`, so it can be read. */
__attribute__((no_sanitize("address", "thread"))) static int64_t mapped_bytes(const char *block)
{
    const struct header *header = (const struct header *)block - 1;

    return header->offset == 0 && header->bytes_and_flags % PAGE_BYTES == IS_MAPPED
               ? (int64_t)(header->bytes_and_flags - IS_MAPPED)
               : 0;
}

void filling_note(char *to, int64_t bytes, int64_t most_bytes)
{
    static _Thread_local struct {
        char *block, *next;
    } run __attribute__((tls_model("initial-exec")));

    if (to != run.next)
        run.block = (uintptr_t)to % PAGE_BYTES == sizeof(struct header) ? to : NULL;
    run.next = to + bytes;
    if (!run.block || run.next - run.block < CONVINCING_BYTES)
        return;

    int64_t mapped = mapped_bytes(run.block);
    if (mapped > run.next - run.block && mapped <= most_bytes)
        madvise(run.block - sizeof(struct header), (size_t)mapped, MADV_HUGEPAGE);
    run.block = NULL;
}
