/* Every way to change watched memory, and what a watch leaves behind in the program. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/watch.h"

#define PAGE (4 * KIB)
#define HUGE_PAGE (2 * MIB)
#define BYTES (3 * HUGE_PAGE)
#define RESERVED_BYTES (BYTES + 2 * HUGE_PAGE)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

enum { OLD = 1, NEW = 2, MAX_FILES = 64 };
enum { PAGEOUT = 21, USER_MODE_ONLY = 1 }; /* Linux's, which older headers lack */

/* One mapping of BYTES, aligned to a huge page, with inaccessible memory on both sides. */
static char *reserved, *memory;

static void map_at(char *at, int64_t bytes, int flags, int file)
{
    assert_ptr_equal(mmap(at, bytes, READ_WRITE, flags | MAP_FIXED, file, 0), at);
}

static void renew(int advice)
{
    map_at(memory, BYTES, ANONYMOUS, -1);
    madvise(memory, BYTES, advice);
    memset(memory, OLD, BYTES);
}

static int set_up(void **state)
{
    (void)state;
    reserved = mmap(NULL, RESERVED_BYTES, PROT_NONE, ANONYMOUS, -1, 0);
    memory = reserved + HUGE_PAGE - (uintptr_t)reserved % HUGE_PAGE;
    renew(MADV_NOHUGEPAGE);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    return munmap(reserved, RESERVED_BYTES);
}

static void need(bool condition, const char *cause)
{
    if (!condition) {
        print_message("%s\n", cause);
        skip();
    }
}

static void need_tracking(void **state)
{
    (void)state;
    need(!watch_obstacle(), watch_obstacle());
}

static struct watch *begin_clean(const char *begin, int64_t bytes)
{
    struct watch *watch = watch_begin(begin, bytes);

    assert_non_null(watch);
    assert_true(watch_is_clean(watch, begin, bytes));
    return watch;
}

static char *start_of(char *at, int64_t unit)
{
    return at - (uintptr_t)at % unit;
}

/* The sanitizers have versions of their own, or none. */
static char *remap(char *from, int64_t bytes, int64_t new_bytes, char *to)
{
    int flags = to ? MREMAP_MAYMOVE | MREMAP_FIXED : 0;

    return (char *)syscall(SYS_mremap, from, bytes, new_bytes, flags, to);
}

static void assert_success(pid_t child)
{
    int status;

    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool is_registered(const char *at)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    char line[1024], *rest;
    bool is_inside = false, found = false;

    while (fgets(line, sizeof line, maps)) {
        uintptr_t begin = strtoull(line, &rest, 16);

        if (*rest == '-')
            is_inside = begin <= (uintptr_t)at && (uintptr_t)at < strtoull(rest + 1, NULL, 16);
        found |= is_inside && !strncmp(line, "VmFlags:", 8) && strstr(line, " uw");
    }
    fclose(maps);
    return found;
}

/* The lowest descriptor of a userfaultfd, or -1. */
static int find_descriptor(void)
{
    for (int file = 0; file < MAX_FILES; file++) {
        char path[32], target[64] = "";

        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "[userfaultfd]"))
            return file;
    }
    return -1;
}

static void store(char *at)
{
    *at = NEW;
}

static void *store_in_thread(void *at)
{
    store(at);
    return NULL;
}

static void store_from_a_thread(char *at)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, store_in_thread, at), 0);
    pthread_join(thread, NULL);
}

static void store_after_a_fork(char *at)
{
    pid_t child = fork();

    if (child == 0)
        _exit(0);
    store(at);
    assert_success(child);
}

static void store_between_mprotects(char *at)
{
    mprotect(memory, BYTES, PROT_READ);
    mprotect(memory, BYTES, READ_WRITE);
    store(at);
    mprotect(memory, BYTES, PROT_READ);
}

static void store_and_page_out(char *at)
{
    store(at);
    madvise(memory, BYTES, PAGEOUT);
}

static void read_a_file(char *at)
{
    int file = open("/dev/zero", O_RDONLY);

    assert_int_equal(read(file, at, 1), 1);
    close(file);
}

static void write_as_a_debugger(char *at)
{
    int file = open("/proc/self/mem", O_WRONLY);

    assert_int_equal(pwrite(file, "x", 1, (off_t)at), 1);
    close(file);
}

static void write_as_mpi(char *at)
{
    struct iovec from = {"x", 1}, to = {at, 1};

    assert_int_equal(process_vm_writev(getpid(), &from, 1, &to, 1, 0), 1);
}

static void drop_a_page(char *at)
{
    madvise(start_of(at, PAGE), PAGE, MADV_DONTNEED);
}

static void drop_a_page_table(char *at)
{
    madvise(start_of(at, HUGE_PAGE), HUGE_PAGE, MADV_DONTNEED);
}

/* The kernel may decline to reclaim the pages. */
static void free_lazily(char *at)
{
    madvise(start_of(at, HUGE_PAGE), HUGE_PAGE, MADV_FREE);
    madvise(start_of(at, HUGE_PAGE), HUGE_PAGE, PAGEOUT);
    if (*at == OLD)
        store(at);
}

static void unmap_a_page(char *at)
{
    munmap(start_of(at, PAGE), PAGE);
}

static void map_a_page(char *at)
{
    map_at(start_of(at, PAGE), PAGE, ANONYMOUS, -1);
}

static void map_a_shared_page(char *at)
{
    map_at(start_of(at, PAGE), PAGE, MAP_SHARED | MAP_ANONYMOUS, -1);
}

static void map_everything(char *at)
{
    renew(MADV_NORMAL);
    store(at);
}

static void move_away_and_back(char *at)
{
    char *page = start_of(at, PAGE);

    assert_ptr_equal(remap(page, PAGE, PAGE, reserved), reserved);
    store(reserved + (at - page));
    assert_ptr_equal(remap(reserved, PAGE, PAGE, page), page);
}

static void shrink_and_grow(char *at)
{
    int64_t kept_bytes = max_int(start_of(at, HUGE_PAGE) - memory, PAGE);

    assert_ptr_equal(remap(memory, BYTES, kept_bytes, NULL), memory);
    assert_ptr_equal(remap(memory, kept_bytes, BYTES, NULL), memory);
}

/* On small and huge pages, with and without partial pages, at the first, a middle and the last
 * byte. A later watch of the same range must not hide the change. */
static void test_a_change(void **state)
{
    void (*change)(char *at) = (void (*)(char *))(*state);

    need_tracking(state);
    for (int i = 0; i < 24; i++) {
        int64_t margin = i & 1 ? 100 : 0, bytes = BYTES - 2 * margin;
        char *begin = memory + margin;

        renew(i & 2 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);

        struct watch *watch = begin_clean(begin, bytes);
        change(begin + (bytes - 1) * (i / 8) / 2);

        struct watch *later = i & 4 ? watch_begin(begin, bytes) : NULL;
        assert_false(watch_is_clean(watch, begin, bytes));
        watch_end(later);
        assert_false(watch_is_clean(watch, begin, bytes));
        watch_end(watch);
    }
}

static void test_neighbours_and_other_parts_may_change(void **state)
{
    need_tracking(state);
    renew(MADV_HUGEPAGE);

    char *begin = memory + 100, *end = memory + BYTES - 100, *middle = memory + BYTES / 2;
    struct watch *watch = begin_clean(begin, end - begin);
    store(begin - 1);
    store(end);
    assert_true(watch_is_clean(watch, begin, end - begin));
    assert_false(watch_is_clean(watch, begin - 1, 2));
    assert_false(watch_is_clean(watch, end - 1, 2));
    store(middle);
    assert_true(watch_is_clean(watch, begin, middle - begin));
    assert_false(watch_is_clean(watch, middle, 1));
    munmap(memory, middle - memory);
    assert_true(watch_is_clean(watch, middle + PAGE, end - middle - PAGE));
    watch_end(watch);
}

static void test_a_range_without_a_whole_page(void **state)
{
    need_tracking(state);
    for (int64_t bytes = 1; bytes < 2 * PAGE; bytes += PAGE / 2) {
        struct watch *watch = begin_clean(memory + 100, bytes);

        store(memory + 99 + bytes);
        assert_false(watch_is_clean(watch, memory + 100, bytes));
        watch_end(watch);
    }
}

static void test_untouched_memory_may_be_read(void **state)
{
    need_tracking(state);
    for (int i = 0; i < 4; i++) {
        map_at(memory, BYTES, ANONYMOUS, -1);
        madvise(memory, BYTES, i & 1 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
        assert_true(i & 2 || !memchr(memory, OLD, BYTES));

        struct watch *watch = begin_clean(memory, BYTES);
        assert_null(memchr(memory, OLD, BYTES));
        assert_true(watch_is_clean(watch, memory, BYTES));
        store(memory + BYTES / 2);
        assert_false(watch_is_clean(watch, memory, BYTES));
        watch_end(watch);
    }
}

static void test_pages_that_were_freed_lazily_before(void **state)
{
    need_tracking(state);
    renew(MADV_HUGEPAGE);
    madvise(memory, BYTES, MADV_FREE);

    struct watch *watch = watch_begin(memory, BYTES);
    madvise(memory, BYTES, PAGEOUT);
    assert_false(watch_is_clean(watch, memory, BYTES) && memchr(memory, 0, BYTES));
    watch_end(watch);
}

static void test_a_range_over_several_mappings(void **state)
{
    need_tracking(state);
    madvise(memory + PAGE, HUGE_PAGE, MADV_HUGEPAGE);
    mprotect(memory + BYTES - PAGE, PAGE, PROT_READ);
    watch_end(begin_clean(memory, BYTES));
}

static void test_unfit_memory_is_refused(void **state)
{
    char stack[3 * PAGE] = "", *page = memory + BYTES / 2;
    int file = memfd_create("matrix", 0);

    need_tracking(state);
    assert_int_equal(ftruncate(file, PAGE), 0);
    map_at(page, PAGE, MAP_SHARED | MAP_ANONYMOUS, -1);
    assert_null(watch_begin(memory, BYTES));
    map_at(page, PAGE, MAP_SHARED, file);
    assert_null(watch_begin(page, BYTES / 2));
    map_at(page, PAGE, MAP_PRIVATE, file);
    assert_null(watch_begin(memory, BYTES / 2 + PAGE));
    close(file);
    munmap(page, PAGE);
    assert_null(watch_begin(memory, BYTES));
    assert_null(watch_begin(page + 1, 2 * PAGE));
    assert_null(watch_begin(reserved, PAGE));
    assert_null(watch_begin(memory, 0));
#ifndef __SANITIZE_ADDRESS__ /* which may move the array */
    assert_null(watch_begin(stack, sizeof stack));
#endif
    (void)stack;
    assert_false(is_registered(memory));
}

static void test_pins_before_and_after(void **state)
{
    need_tracking(state);

    struct iovec buffer = {memory + PAGE, PAGE};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    need(ring >= 0, "no io_uring");

    struct watch *watch = begin_clean(memory, BYTES);
    assert_int_equal(syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1), 0);
    assert_false(watch_is_clean(watch, memory, BYTES));
    assert_null(watch_begin(memory, BYTES));
    assert_int_equal(syscall(SYS_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0), 0);
    close(ring);
    watch_end(watch);
    watch_end(begin_clean(memory, BYTES));
}

static void test_locked_memory_may_be_a_pin(void **state)
{
    need_tracking(state);
    need(syscall(SYS_mlock, memory, PAGE) == 0, "no mlock");
    assert_null(watch_begin(memory + PAGE, PAGE));
}

static void test_free_and_realloc(void **state)
{
    need_tracking(state);
    for (int64_t bytes = 16 * PAGE; bytes <= BYTES; bytes *= 8) {
        char *block = memset(malloc(bytes), OLD, bytes);
        struct watch *first = begin_clean(block, bytes);

        free(block);
        block = memset(malloc(bytes), NEW, bytes);

        struct watch *second = begin_clean(block, bytes);
        assert_false(watch_is_clean(first, block, bytes));
        watch_end(first);
        assert_true(watch_is_clean(second, block, bytes));

        char *larger = realloc(block, 2 * bytes);
        assert_non_null(larger);
        assert_null(memchr(larger, OLD, bytes));
        larger[bytes / 2] = OLD;
        assert_false(watch_is_clean(second, larger, bytes));
        free(larger);
        watch_end(second);
    }
}

static void test_the_heap_shrinks_and_grows(void **state)
{
    need_tracking(state);
    watch_end(begin_clean(memory, BYTES)); /* so that malloc has the room that a watch needs */

    char *block = sbrk(BYTES);
    need(block != MAP_FAILED, "no brk");
    memset(block, OLD, BYTES);

    struct watch *watch = begin_clean(block, BYTES);
    assert_ptr_equal(sbrk(-BYTES / 2), block + BYTES);
    assert_false(watch_is_clean(watch, block, BYTES));
    sbrk(BYTES / 2);
    assert_false(watch_is_clean(watch, block, BYTES));
    assert_true(watch_is_clean(watch, block, BYTES / 4));
    watch_end(watch);
    assert_false(is_registered(block));
    sbrk(-BYTES);
}

static void test_the_whole_mapping_can_grow_and_move(void **state)
{
    need_tracking(state);

    struct watch *watch = begin_clean(memory + PAGE, PAGE);
    munmap(memory + BYTES, PAGE);
    assert_ptr_equal(remap(memory, BYTES, BYTES + PAGE, NULL), memory);
    watch_end(watch);
    assert_false(is_registered(memory + BYTES));

    char *to = mmap(NULL, 2 * BYTES, PROT_NONE, ANONYMOUS, -1, 0);
    watch = begin_clean(memory + PAGE, PAGE);
    assert_ptr_equal(remap(memory, BYTES + PAGE, 2 * BYTES, to), to);
    assert_false(watch_is_clean(watch, memory + PAGE, PAGE));
    watch_end(watch);
    munmap(to, 2 * BYTES);
}

static int64_t faults_of_writing(char *begin, int64_t bytes)
{
    struct rusage before, after;

    getrusage(RUSAGE_THREAD, &before);
    for (int64_t i = 0; i < bytes; i += PAGE)
        store(begin + i);
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_minflt - before.ru_minflt;
}

static void test_an_ended_watch_leaves_nothing(void **state)
{
    int64_t third = BYTES / 3, few = third / PAGE / 8;

    need_tracking(state);
    faults_of_writing(memory, BYTES); /* a sanitizer's own */

    struct watch *elsewhere = begin_clean(memory, PAGE);
    mprotect(memory, PAGE, PROT_READ);

    struct watch *outer = begin_clean(memory + PAGE, BYTES - PAGE);
    struct watch *inner = begin_clean(memory + third, third);
    watch_end(outer);
    assert_in_range(faults_of_writing(memory + PAGE, third - PAGE), 0, few);
    assert_in_range(faults_of_writing(memory + 2 * third, third), 0, few);
    assert_true(watch_is_clean(inner, memory + third, third));
    assert_true(is_registered(memory + PAGE));
    watch_end(inner);
    assert_in_range(faults_of_writing(memory + third, third), 0, few);
    assert_false(is_registered(memory + PAGE));
    assert_true(watch_is_clean(elsewhere, memory, PAGE));
    watch_end(elsewhere);
    assert_int_equal(find_descriptor(), -1);
}

/* The program registers a new mapping at a watched address with a userfaultfd of its own. */
static void test_another_userfaultfd_is_left_alone(void **state)
{
    struct uffdio_api api = {.api = UFFD_API, .features = 1 << 15 /* WP_ASYNC */};
    struct uffdio_register request = {{(uintptr_t)memory, BYTES}, UFFDIO_REGISTER_MODE_WP, 0};

    need_tracking(state);

    struct watch *watch = begin_clean(memory, BYTES);
    int own = (int)syscall(SYS_userfaultfd, USER_MODE_ONLY);
    renew(MADV_NORMAL);
    assert_int_equal(ioctl(own, UFFDIO_API, &api), 0);
    assert_int_equal(ioctl(own, UFFDIO_REGISTER, &request), 0);
    assert_null(watch_begin(memory, BYTES));
    watch_end(watch);
    assert_true(is_registered(memory));
    close(own);
}

static void test_the_program_takes_our_descriptor(void **state)
{
    need_tracking(state);
    for (int i = 0; i < 2; i++) {
        struct watch *watch = begin_clean(memory, BYTES);
        int ours = find_descriptor();
        int own = i ? (int)syscall(SYS_userfaultfd, USER_MODE_ONLY) : open("/dev/null", 0);

        assert_int_equal(dup2(own, ours), ours);
        assert_false(watch_is_clean(watch, memory, BYTES));

        struct watch *later = begin_clean(memory, BYTES);
        assert_false(watch_is_clean(watch, memory, BYTES));
        watch_end(watch);
        assert_true(watch_is_clean(later, memory, BYTES));
        watch_end(later);
        assert_int_equal(close(ours), 0);
        close(own);
    }
}

static void test_the_descriptor_is_no_standard_stream(void **state)
{
    need_tracking(state);

    int input = dup(STDIN_FILENO);
    close(STDIN_FILENO);

    struct watch *watch = begin_clean(memory, BYTES);
    assert_true(find_descriptor() > STDERR_FILENO);
    assert_int_equal(fcntl(find_descriptor(), F_GETFD), FD_CLOEXEC);
    assert_int_equal(dup(input), STDIN_FILENO);
    close(input);
    watch_end(watch);
}

static bool works_in_a_child(struct watch *inherited)
{
    bool is_right = !watch_is_clean(inherited, memory, BYTES);
    struct watch *own = watch_begin(memory, BYTES);

    is_right &= own && !watch_is_clean(inherited, memory, BYTES);
    watch_end(inherited);
    is_right &= own && watch_is_clean(own, memory, BYTES);
    store(memory + PAGE);
    is_right &= own && !watch_is_clean(own, memory, BYTES);
    watch_end(own);
    return is_right;
}

/* The bare system call runs no fork handler. */
static void test_a_child_leaves_the_parent_alone(void **state)
{
    need_tracking(state);
    for (int is_bare = 0; is_bare < 2; is_bare++) {
        struct watch *watch = begin_clean(memory, BYTES);

        store(memory);

        pid_t child = is_bare ? (pid_t)syscall(SYS_fork) : fork();
        if (child == 0)
            _exit(!((is_bare || find_descriptor() < 0) && works_in_a_child(watch)));
        assert_success(child);
        assert_false(watch_is_clean(watch, memory, PAGE));
        assert_true(watch_is_clean(watch, memory + PAGE, BYTES - PAGE));
        watch_end(watch);
    }
}

/* Counts wrong answers about the shared watch, whose second page is written, and about its own. */
static void *ask_and_watch(void *shared)
{
    intptr_t wrong = 0;

    for (int i = 0; i < 100; i++) {
        struct watch *own = watch_begin(memory + 2 * PAGE, BYTES - 2 * PAGE);

        wrong += !own || !watch_is_clean(own, memory + 2 * PAGE, BYTES - 2 * PAGE);
        wrong += !watch_is_clean(shared, memory + 2 * PAGE, BYTES / 4);
        watch_end(own);
        wrong += watch_is_clean(shared, memory, BYTES / 2);
    }
    return (void *)wrong;
}

static void test_threads(void **state)
{
    pthread_t threads[4];

    need_tracking(state);

    struct watch *shared = begin_clean(memory, BYTES / 2);
    store(memory + PAGE);
    for (int i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, ask_and_watch, shared), 0);
    for (int i = 0; i < COUNT_OF(threads); i++) {
        void *wrong;

        pthread_join(threads[i], &wrong);
        assert_null(wrong);
    }
    watch_end(shared);
}

#define FIELD (64 * PAGE)

struct shadowed {
    struct watch *watch;
    int64_t begin, bytes;
    bool is_touched;
    char copy[FIELD];
};

static int64_t draw(uint64_t *seed, int64_t count)
{
    return (int64_t)(random_next(seed) >> 33) % count;
}

static void check_a_part(struct shadowed *one, char *field, uint64_t *seed)
{
    int64_t begin = one->begin + draw(seed, one->bytes) * draw(seed, 2);
    int64_t bytes = one->begin + one->bytes - begin;

    bytes -= draw(seed, bytes) * draw(seed, 2);
    if (watch_is_clean(one->watch, field + begin, bytes))
        assert_true(!memcmp(field + begin, one->copy + begin, bytes));
    else
        assert_true(one->is_touched);
}

/* Clean implies equal, and untouched implies clean. The field lies across two huge pages. */
static void test_random_changes_against_a_copy(void **state)
{
    static void (*const changes[])(char *) = {store,       store,      read_a_file,
                                              drop_a_page, map_a_page, move_away_and_back};
    static struct shadowed all[5];
    char *field = memory + HUGE_PAGE - FIELD / 2;
    uint64_t seed = 1;

    need_tracking(state);
    renew(MADV_HUGEPAGE);
    for (int step = 0; step < 3000; step++) {
        struct shadowed *one = &all[draw(&seed, COUNT_OF(all))];
        int64_t at = draw(&seed, FIELD), page = at / PAGE * PAGE;

        if (!one->watch || draw(&seed, 2)) {
            watch_end(one->watch);
            one->begin = draw(&seed, 2) ? at : page;
            one->bytes = 1 + draw(&seed, FIELD - one->begin);
            one->watch = begin_clean(field + one->begin, one->bytes);
            one->is_touched = false;
            memcpy(one->copy, field, FIELD);
        } else {
            changes[draw(&seed, COUNT_OF(changes))](field + at);
            if (draw(&seed, 2))
                field[at] = (char)step;
            for (one = all; one < all + COUNT_OF(all); one++)
                one->is_touched |= page < one->begin + one->bytes && one->begin < page + PAGE;
        }
        for (one = all; one < all + COUNT_OF(all); one++) {
            if (one->watch)
                check_a_part(one, field, &seed);
        }
    }
    for (int i = 0; i < COUNT_OF(all); i++) {
        watch_end(all[i].watch);
        all[i].watch = NULL;
    }
}

static void test_an_obstacle_refuses_every_watch(void **state)
{
    struct watch *watch = watch_begin(memory, BYTES);

    (void)state;
    assert_true(!watch != !watch_obstacle());
    watch_end(watch);
}

int main(void)
{
#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define CHANGE(change)                                                                             \
    {                                                                                              \
#change, test_a_change, set_up, tear_down, (void *)(change)                                \
    }
    const struct CMUnitTest tests[] = {
        CHANGE(store),
        CHANGE(store_from_a_thread),
        CHANGE(store_after_a_fork),
        CHANGE(store_between_mprotects),
        CHANGE(store_and_page_out),
        CHANGE(read_a_file),
        CHANGE(write_as_a_debugger),
        CHANGE(write_as_mpi),
        CHANGE(drop_a_page),
        CHANGE(drop_a_page_table),
        CHANGE(free_lazily),
        CHANGE(unmap_a_page),
        CHANGE(map_a_page),
        CHANGE(map_a_shared_page),
        CHANGE(map_everything),
        CHANGE(move_away_and_back),
        CHANGE(shrink_and_grow),
        TEST(test_neighbours_and_other_parts_may_change),
        TEST(test_a_range_without_a_whole_page),
        TEST(test_untouched_memory_may_be_read),
        TEST(test_pages_that_were_freed_lazily_before),
        TEST(test_a_range_over_several_mappings),
        TEST(test_unfit_memory_is_refused),
        TEST(test_pins_before_and_after),
        TEST(test_locked_memory_may_be_a_pin),
        TEST(test_free_and_realloc),
        TEST(test_the_heap_shrinks_and_grows),
        TEST(test_the_whole_mapping_can_grow_and_move),
        TEST(test_an_ended_watch_leaves_nothing),
        TEST(test_another_userfaultfd_is_left_alone),
        TEST(test_the_program_takes_our_descriptor),
        TEST(test_the_descriptor_is_no_standard_stream),
        TEST(test_a_child_leaves_the_parent_alone),
        TEST(test_threads),
        TEST(test_random_changes_against_a_copy),
        TEST(test_an_obstacle_refuses_every_watch),
    };
    int status;

    /* Older kernels get another scan, so a child that is told of Linux 2.6 runs the tests too. */
    if (fork() == 0) {
        personality(UNAME26);
        return cmocka_run_group_tests_name("general scan", tests, NULL, NULL);
    }
    wait(&status);
    return cmocka_run_group_tests_name("fast scan", tests, NULL, NULL) || status;
}
