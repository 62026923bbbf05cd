/* The first upload of a kept matrix.
 *
 * A card can write unseen to memory that the program pinned before the watch began. The driver
 * knows such pins to the byte, and the only way to learn of them all is to pin the same memory. So
 * the matrix is pinned chunk by chunk, and the card reads each chunk while the next is pinned. */
#include <unistd.h>

#include "base/watch.h"
#include "pipeline/job.h"
#include "pipeline/job_private.h"

enum { CHUNK_BYTES = 32 * MIB, PINNED_CHUNKS = 32 };

struct filling {
    struct job *job;
    const struct kept *kept;
    int64_t growth_bytes; /* what pinning may still add to the process */
    int count;
    char *pinned[PINNED_CHUNKS];
};

static struct matrix as_vector(char *begin, int64_t bytes)
{
    int64_t count = bytes / type_bytes(TYPE_S);

    return matrix_make(TYPE_S, begin, count, 1, max_int(count, 1));
}

static void send_staged(const struct filling *filling, char *begin, int64_t bytes)
{
    job_send(filling->job, as_vector(begin, bytes),
             kept_view(filling->kept, as_vector(begin, bytes)));
}

/* The card must have stopped reading, also after a failure. */
static void unpin(struct filling *filling)
{
    struct job *job = filling->job;

    if (!job_check(job, cuda_stream_finish(job->stream)))
        lease_settle(job->private->lease);
    while (filling->count > 0) {
        char *chunk = filling->pinned[--filling->count];

        if (cuda_memory_unpin(chunk) != STATUS_OK) /* it may have reported an earlier error */
            cuda_memory_unpin(chunk);
    }
}

/* Pinning gives the process its own copy of each page that is untouched or shared with a parent.
 * No such page can be pinned now, so a chunk that has no others is sent as usual. */
static void send_chunk(struct filling *filling, char *begin, int64_t bytes)
{
    struct job *job = filling->job;
    int64_t own_bytes = room_own_bytes(begin, bytes);

    if (own_bytes == 0) {
        send_staged(filling, begin, bytes);
        return;
    }
    if (filling->count == PINNED_CHUNKS)
        unpin(filling);
    filling->growth_bytes -= bytes - own_bytes;
    if (own_bytes < 0 || filling->growth_bytes < 0 ||
        (own_bytes < bytes &&
         !room_claim(&job->private->lease->host_memory.room, bytes - own_bytes)) ||
        cuda_memory_pin_to_read(begin, bytes) != STATUS_OK) {
        job_check(job, STATUS_NOT_KEPT);
        return;
    }
    filling->pinned[filling->count++] = begin;
    job_copy(job, as_vector(begin, bytes), kept_view(filling->kept, as_vector(begin, bytes)));
}

/* The copy serves later calls on any part, so all of it must be unchanged before and after. The
 * watch compares the partial pages at both ends, so those may be pinned. */
void job_fill(struct job *job, struct kept *kept, struct matrix part)
{
    struct reused whole = kept->host;
    struct matrix host = as_vector(whole.begin, whole.bytes);
    struct filling filling = {job, kept, .growth_bytes = whole.bytes / 8 + 2 * CHUNK_BYTES};
    int64_t page_bytes = getpagesize(), head = -(intptr_t)whole.begin & (page_bytes - 1);
    int64_t tail = head + (whole.bytes - head) / page_bytes * page_bytes;

    /* Only a call's own operand is sure to be readable still. */
    if ((whole.bytes > matrix_span_bytes(part) && !watch_is_readable(whole.begin, whole.bytes)) ||
        !reuse_holds(whole.serial, host))
        job_check(job, STATUS_NOT_KEPT);
    send_staged(&filling, whole.begin, head);
    send_staged(&filling, whole.begin + tail, whole.bytes - tail);
    for (int64_t at = head; at < tail && job_ok(job); at += CHUNK_BYTES)
        send_chunk(&filling, whole.begin + at, min_int(tail - at, CHUNK_BYTES));
    unpin(&filling);
    if (job_ok(job) &&
        job_check(job, reuse_holds(whole.serial, host) ? STATUS_OK : STATUS_NOT_KEPT))
        kept_note_filled(kept);
    if (job->status == STATUS_NOT_KEPT)
        reuse_refuse(whole.serial);
    job->spared_bytes -= (double)whole.bytes;
}
