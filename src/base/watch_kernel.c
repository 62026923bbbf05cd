#include "base/watch_kernel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/sysfile.h"

/* /proc/self has no memory once the main thread has ended. */
#define PROC "/proc/thread-self/"

/* Linux 6.7's interface, which older headers lack. */
enum { USER_MODE_ONLY = 1 };
enum { FEATURE_WP_UNPOPULATED = 1 << 13, FEATURE_WP_ASYNC = 1 << 15 };
enum { SCAN_CHECK_WPASYNC = 1 << 1 };
enum { IS_REGISTERED = 1 << 0, IS_WRITTEN = 1 << 1, IS_PRESENT = 1 << 3, IS_SWAPPED = 1 << 4 };

struct scan {
    uint64_t size, flags, begin, end, walk_end, runs, max_runs, max_pages;
    uint64_t inverted, all_of, any_of, reported;
};

struct run {
    struct span span;
    uint64_t categories;
};

#define IOCTL_PAGEMAP_SCAN _IOWR('f', 16, struct scan)

static struct {
    int number;
    pid_t owner; /* 0 if there is none */
    dev_t device;
    ino_t inode; /* each userfaultfd has its own */
} descriptor;

static atomic_bool trusts_fast_scan;

/* A program that has closed a standard stream expects its next file to get that number. */
static int above_stdio(int file)
{
    if (file < 0 || file > STDERR_FILENO)
        return file;

    int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return moved;
}

/* Opened for each use, so that it can be neither the parent's nor closed by the program. */
static int open_pagemap(void)
{
    return above_stdio(open(PROC "pagemap", O_RDONLY | O_CLOEXEC));
}

static int open_userfaultfd(void)
{
    struct uffdio_api api = {.api = UFFD_API,
                             .features = FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED};
    int file = above_stdio((int)syscall(SYS_userfaultfd, O_CLOEXEC | USER_MODE_ONLY));

    if (file < 0 || ioctl(file, UFFDIO_API, &api) == 0)
        return file;
    close(file);
    errno = EINVAL;
    return -1;
}

/* Finds the first run of pages that match. Returns 1, or 0 if there is none, or -1 if the span has
 * a mapping that is not registered or the scan fails. */
static int scan(int pagemap, struct span span, struct scan query, struct span *found)
{
    struct run run = {0};

    query.size = sizeof query;
    query.flags = SCAN_CHECK_WPASYNC;
    query.begin = span.begin;
    query.end = span.end;
    query.runs = (uintptr_t)&run;
    query.max_runs = 1;

    int count = ioctl(pagemap, IOCTL_PAGEMAP_SCAN, &query);
    if (found)
        *found = run.span;
    return count;
}

/* This query skips registered mappings, and so looks at no page. */
static bool is_registered(int pagemap, struct span span)
{
    struct scan others = {.inverted = IS_REGISTERED, .all_of = IS_REGISTERED};

    return scan(pagemap, span, others, NULL) == 0;
}

/* Before Linux 6.9 the fast scan tests the wrong bit of a page that is swapped out or migrating. */
static bool has_sound_fast_scan(void)
{
    struct utsname system;

    return uname(&system) == 0 && strverscmp(system.release, "6.9") >= 0;
}

static const char SHORTAGE[] = "the process is out of descriptors or memory; raise its limits";

static const char *explain(int error, const char *otherwise)
{
    return error == EMFILE || error == ENFILE || error == ENOMEM ? SHORTAGE : otherwise;
}

static const char *find_obstacle(void)
{
    static const char OLD[] = "the kernel cannot track writes; use Linux 6.7 or later";
    int file = open_userfaultfd();

    if (file < 0 && errno == EINVAL)
        return OLD;
    if (file < 0 && errno == ENOSYS)
        return "userfaultfd is missing; use Linux 6.7 or later with CONFIG_USERFAULTFD, and allow "
               "the call in the container's seccomp profile";
    if (file < 0)
        return explain(errno, "userfaultfd is refused; allow the call in the container's seccomp "
                              "profile, or in the security policy");
    close(file);

    int pagemap = open_pagemap();
    if (pagemap < 0)
        return explain(errno, "/proc/self/pagemap cannot be read; mount /proc, and run the program "
                              "without setuid or file capabilities");

    bool can_scan = is_registered(pagemap, (struct span){0});
    close(pagemap);
    return can_scan ? NULL : OLD;
}

const char *kernel_obstacle(void)
{
    static const char *obstacle;
    static pid_t asker;

    if (asker != getpid() || obstacle == SHORTAGE) {
        obstacle = find_obstacle();
        trusts_fast_scan = has_sound_fast_scan();
        asker = getpid();
    }
    return obstacle;
}

bool kernel_open(void)
{
    struct stat status;
    int file = open_userfaultfd();

    if (file < 0)
        return false;
    if (fstat(file, &status) != 0) {
        close(file);
        return false;
    }
    descriptor.number = file;
    descriptor.device = status.st_dev;
    descriptor.inode = status.st_ino;
    descriptor.owner = getpid();
    return true;
}

static bool is_same_file(void)
{
    struct stat status;

    return descriptor.owner && fstat(descriptor.number, &status) == 0 &&
           status.st_dev == descriptor.device && status.st_ino == descriptor.inode;
}

bool kernel_has_descriptor(void)
{
    return descriptor.owner == getpid() && is_same_file();
}

void kernel_close(void)
{
    if (is_same_file())
        close(descriptor.number);
    descriptor.owner = 0;
}

static struct uffdio_range range_of(struct span span)
{
    return (struct uffdio_range){.start = span.begin, .len = span.end - span.begin};
}

bool kernel_register(struct span span)
{
    struct uffdio_register request = {.range = range_of(span), .mode = UFFDIO_REGISTER_MODE_WP};

    return ioctl(descriptor.number, UFFDIO_REGISTER, &request) == 0;
}

void kernel_unregister(struct span span)
{
    struct uffdio_range range = range_of(span);

    ioctl(descriptor.number, UFFDIO_UNREGISTER, &range);
}

bool kernel_protect(struct span span, bool protect)
{
    struct uffdio_writeprotect request = {.range = range_of(span),
                                          .mode = protect ? UFFDIO_WRITEPROTECT_MODE_WP : 0};

    return ioctl(descriptor.number, UFFDIO_WRITEPROTECT, &request) == 0;
}

/* `rest` is a line of `maps` after the addresses. Shared memory, hugetlb and devices all have a
 * file, and so a name. */
static bool is_private_anonymous(const char *rest)
{
    char rights[5], name[7] = "";

    return sscanf(rest, "%4s %*s %*s %*s %6s", rights, name) >= 1 && rights[0] == 'r' &&
           rights[3] == 'p' && (!*name || !strcmp(name, "[heap]") || !strcmp(name, "[anon:"));
}

span_array kernel_list_mappings(struct span span)
{
    span_array mappings = {0};
    int file = above_stdio(open(PROC "maps", O_RDONLY | O_CLOEXEC));
    FILE *maps = file < 0 ? NULL : fdopen(file, "r");
    char *line = NULL, *rest;
    size_t size = 0;

    if (!maps) {
        if (file >= 0)
            close(file);
        return mappings;
    }
    while (getline(&line, &size, maps) > 0) {
        struct span mapping = {.begin = strtoll(line, &rest, 16)};

        if (mapping.begin >= span.end)
            break;
        mapping.end = strtoll(rest + 1, &rest, 16);
        if (span_overlaps(mapping, span) && is_private_anonymous(rest) &&
            !ARRAY_APPEND(mappings, mapping))
            break;
    }
    free(line);
    fclose(maps);
    return mappings;
}

static bool field_is_zero(const char *folder, const char *name, const char *key)
{
    char text[8 * KIB];

    sysfile_read(folder, name, text, sizeof text);
    return sysfile_field(text, key, 10, -1) == 0;
}

static bool has_no_ring_buffers(void)
{
    DIR *files = opendir(PROC "fd");
    bool has_none = files != NULL;

    for (struct dirent *file; has_none && (file = readdir(files));) {
        char target[32] = "";

        if (readlinkat(dirfd(files), file->d_name, target, sizeof target - 1) > 0 &&
            !strcmp(target, "anon_inode:[io_uring]"))
            has_none = field_is_zero(PROC "fdinfo/", file->d_name, "UserBufs:");
    }
    if (files)
        closedir(files);
    return has_none;
}

/* RDMA counts its pins in VmPin, and VFIO in VmLck, together with mlock. io_uring uses VmPin too,
 * but some kernels count nothing for a process with CAP_IPC_LOCK. */
bool kernel_is_free_of_pins(void)
{
    return field_is_zero(PROC, "status", "VmPin:") && field_is_zero(PROC, "status", "VmLck:") &&
           has_no_ring_buffers();
}

/* MS_ASYNC does nothing but fail at a hole. */
bool kernel_is_mapped(struct span span)
{
    return syscall(SYS_msync, span.begin, span.end - span.begin, MS_ASYNC) == 0;
}

static bool ask_pagemap(bool (*question)(int pagemap, struct span span), struct span span)
{
    if (span_is_empty(span))
        return true;

    int pagemap = open_pagemap();
    if (pagemap < 0)
        return false;

    bool answer = question(pagemap, span);
    close(pagemap);
    return answer;
}

bool kernel_is_registered(struct span span)
{
    return ask_pagemap(is_registered, span);
}

/* MADV_DONTNEED may remove a huge page or a whole page table, and many kernels' fast scan passes
 * over that gap as unwritten. A read fills it with an unprotected page. The step is a cache line
 * short of a table's reach, so that the reads fall into different sets of the cache. */
static void read_under_each_page_table(struct span span)
{
    int64_t page_bytes = getpagesize(), step = page_bytes / 8 * page_bytes - 64;

    for (int64_t at = span.begin; at < span.end; at += step)
        (void)*(const volatile char *)at;
    (void)*(const volatile char *)(span.end - 1);
}

/* The kernel has a fast loop for exactly this query. */
static bool finds_no_written_page(int pagemap, struct span span)
{
    struct scan written = {.all_of = IS_WRITTEN, .reported = IS_WRITTEN, .max_pages = 1};

    if (!is_registered(pagemap, span))
        return false;
    read_under_each_page_table(span);
    return scan(pagemap, span, written, NULL) == 0;
}

/* The general loop may call a dropped page unwritten, so it must vouch for every page. One that is
 * protected but has never been touched counts as swapped. */
static bool finds_all_pages_protected(int pagemap, struct span span)
{
    struct scan protected = {
        .inverted = IS_WRITTEN, .all_of = IS_WRITTEN, .any_of = IS_PRESENT | IS_SWAPPED};
    struct span run;

    return scan(pagemap, span, protected, &run) == 1 && run.begin == span.begin &&
           run.end == span.end;
}

bool kernel_is_unwritten(struct span span)
{
    return ask_pagemap(trusts_fast_scan ? finds_no_written_page : finds_all_pages_protected, span);
}
