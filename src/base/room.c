#include "base/room.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/host.h"
#include "base/sysfile.h"

enum { PAGES_A_READ = 512 };

/* For cuSOLVER and other kernels, which CUDA loads at their first use in the middle of any call,
 * and for the CPU library's buffers. */
static const int64_t SPARED_BYTES = 200 * MIB;

/* To send back more than this takes far longer than a look at the machine. */
static const int64_t SMALL_OUTPUT_BYTES = 32 * MIB;

/* Version 1 gives a number near 2^63 for a limit that is not set. */
static const int64_t NO_LIMIT = (int64_t)1 << 60;

static const struct hierarchy {
    const char *controller;
    struct {
        const char *limit, *usage;
    } files[2];
    const char *cached[2], *unwritten[2]; /* keys of memory.stat */
} hierarchies[] = {
    /* Beyond memory.high a process lives, but is throttled almost to a halt. */
    {"",
     {{"memory.max", "memory.current"}, {"memory.high", "memory.current"}},
     {"active_file ", "inactive_file "},
     {"file_dirty ", "file_writeback "}},
    {"memory",
     {{"memory.limit_in_bytes", "memory.usage_in_bytes"},
      {"memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes"}},
     {"total_active_file ", "total_inactive_file "},
     {"total_dirty ", "total_writeback "}},
};

struct search {
    const struct hierarchy *hierarchy;
    int64_t least_bytes;
};

static int64_t clean_cache_bytes(const char *folder, const struct hierarchy *hierarchy)
{
    char text[4096];
    int64_t bytes = 0;

    sysfile_read(folder, "memory.stat", text, sizeof text);
    for (int i = 0; i < COUNT_OF(hierarchy->cached); i++)
        bytes += sysfile_field(text, hierarchy->cached[i], 10, 0) -
                 sysfile_field(text, hierarchy->unwritten[i], 10, 0);
    return max_int(bytes, 0);
}

static void look_at_cgroup(const char *folder, void *context)
{
    struct search *search = context;
    const struct hierarchy *hierarchy = search->hierarchy;
    int64_t left = NO_LIMIT;

    for (int i = 0; i < COUNT_OF(hierarchy->files); i++) {
        int64_t limit = sysfile_number(folder, hierarchy->files[i].limit, NO_LIMIT);

        if (limit < NO_LIMIT)
            left = min_int(left, limit - sysfile_number(folder, hierarchy->files[i].usage, 0));
    }
    if (left < search->least_bytes)
        search->least_bytes =
            min_int(search->least_bytes, left + clean_cache_bytes(folder, hierarchy));
}

int64_t room_free_bytes(const char *root)
{
    char text[256];

    sysfile_read(root, "/proc/meminfo", text, sizeof text);

    struct search search = {.least_bytes =
                                sysfile_field(text, "MemAvailable:", 10, NO_LIMIT / KIB) * KIB};
    for (int i = 0; i < COUNT_OF(hierarchies); i++) {
        search.hierarchy = &hierarchies[i];
        sysfile_walk_cgroups(root, hierarchies[i].controller, look_at_cgroup, &search);
    }
    return max_int(search.least_bytes, 0);
}

/* The claims of all lasting rooms. The machine does not show memory until it has been written. */
static _Atomic int64_t promised_bytes;

/* The other ranks see the same free memory at the same moment. A sixteenth is left because the
 * kernel's figures are estimates. */
static int64_t left_bytes(struct room *room)
{
    int cancel;

    if (!room->is_measured) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
        room->usable_bytes = room_free_bytes("") / host_rank().count / 16 * 15 - SPARED_BYTES;
        room->is_measured = true;
        pthread_setcancelstate(cancel, NULL);
    }
    return room->usable_bytes - promised_bytes - (room->is_lasting ? 0 : room->claimed_bytes);
}

static void add_claim(struct room *room, int64_t bytes)
{
    room->claimed_bytes += bytes;
    if (room->is_lasting)
        promised_bytes += bytes;
}

/* Claimed before it is checked, so that two threads cannot both get the last room. */
bool room_claim(struct room *room, int64_t bytes)
{
    add_claim(room, bytes);

    bool fits = left_bytes(room) >= 0;
    if (!fits)
        add_claim(room, -bytes);
    return fits;
}

void room_settle(struct room *room)
{
    add_claim(room, -room->claimed_bytes);
    room->is_measured = false;
}

/* mincore would not do: it also counts the zero page that a read has mapped, and pages that are
 * shared with a forked child. */
int64_t room_own_bytes(const char *begin, int64_t bytes)
{
    const uint64_t present = 1ULL << 63, of_file = 1ULL << 61, exclusive = 1ULL << 56;
    uint64_t entries[PAGES_A_READ];
    struct range pages = {div_up((intptr_t)begin, PAGE_BYTES),
                          (intptr_t)(begin + bytes) / PAGE_BYTES};
    int64_t own = 0, seen = 0;
    int cancel;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);

    int file = open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    for (int64_t page = pages.begin; page < pages.end && file >= 0; page += PAGES_A_READ) {
        size_t count = (size_t)range_size(range_from(pages, page, PAGES_A_READ));
        ssize_t got = pread(file, entries, count * sizeof *entries, page * (off_t)sizeof *entries);

        for (ssize_t i = 0; i < got / (ssize_t)sizeof *entries; i++, seen++)
            own += (entries[i] & (present | of_file | exclusive)) == (present | exclusive);
    }
    if (file >= 0)
        close(file);
    pthread_setcancelstate(cancel, NULL);
    return seen < range_size(pages) ? -1 : own * PAGE_BYTES;
}

bool room_claim_output(struct room *room, struct matrix output)
{
    struct matrix m = matrix_storage(output);

    if (matrix_is_empty(m))
        return true;

    /* With huge pages, the padding between the columns comes too. */
    int64_t span = matrix_span_bytes(m);
    if (matrix_packed_bytes(m) <= SMALL_OUTPUT_BYTES) {
        add_claim(room, min_int(span, SMALL_OUTPUT_BYTES));
        return true;
    }
    /* Counting pages takes milliseconds for each GiB, which only a tight fit is worth. */
    return room_claim(room,
                      span <= left_bytes(room) / 4 ? span : span - room_own_bytes(m.data, span));
}
