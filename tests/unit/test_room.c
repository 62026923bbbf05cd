/* The free memory of made-up machines, and the claims of the host's pool on this one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sysfile.h"
#include "runtime/pool.h"

#define V2 "sys/fs/cgroup/"
#define V1 "sys/fs/cgroup/memory/"

static char root[PATH_MAX];

static int make_root(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "%s/liftblas-room-XXXXXX", P_tmpdir);
    return !mkdtemp(root);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
    char path[2 * PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }

    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void test_a_machine_without_limits(void **state)
{
    (void)state;
    assert_true(room_free_bytes(root) > 1024 * (1024 * GIB));
    put("proc/meminfo", "MemTotal:  900 kB\nMemFree:  10 kB\nMemAvailable:   500 kB\n");
    put("proc/self/cgroup", "4:memory:/\n0::/job\n");
    put(V1 "memory.limit_in_bytes", "9223372036854771712\n");
    put(V2 "job/memory.max", "max\n");
    put(V2 "job/memory.current", "7000\n");
    assert_int_equal(room_free_bytes(root), 500 * KIB);
}

static void test_the_tightest_level_of_version_2(void **state)
{
    (void)state;
    put("proc/self/cgroup", "0::/job/step\n");
    put(V2 "job/step/memory.max", "9000\n");
    put(V2 "job/step/memory.current", "1000\n");
    assert_int_equal(room_free_bytes(root), 8000);
    put(V2 "job/memory.max", "10000\n");
    put(V2 "job/memory.current", "7000\n");
    assert_int_equal(room_free_bytes(root), 3000);
    put(V2 "job/memory.high", "6000\n");
    assert_int_equal(room_free_bytes(root), 0);

    /* `file` includes shared memory, which cannot be dropped. */
    put(V2 "job/memory.stat", "anon 1000\nfile 6000\nshmem 2000\nfile_dirty 30\nfile_writeback 4\n"
                              "inactive_file 3500\nactive_file 500\n");
    assert_int_equal(room_free_bytes(root), 6000 - 7000 + 3500 + 500 - 30 - 4);
    put("proc/meminfo", "MemAvailable: 1 kB\n");
    assert_int_equal(room_free_bytes(root), KIB);
}

static void test_version_1_in_a_container_that_sees_its_cgroup_at_the_top(void **state)
{
    (void)state;
    put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/\n");
    put(V1 "memory.limit_in_bytes", "10000\n");
    put(V1 "memory.usage_in_bytes", "9000\n");
    put(V1 "memory.stat", "inactive_file 1\ntotal_dirty 50\ntotal_inactive_file 2000\n"
                          "total_active_file 300\n");
    assert_int_equal(room_free_bytes(root), 1000 + 2250);
    put(V1 "memory.memsw.limit_in_bytes", "12000\n");
    put(V1 "memory.memsw.usage_in_bytes", "11900\n");
    assert_int_equal(room_free_bytes(root), 100 + 2250);
}

static struct room room_of(int64_t bytes)
{
    return (struct room){.usable_bytes = bytes, .is_measured = true};
}

static void test_an_output_claims_the_pages_that_it_lacks(void **state)
{
    const int64_t bytes = 64 * MIB;
    char *memory = pool_map_host(bytes);
    struct matrix output = matrix_make(TYPE_D, memory, 4096, 2048, 4096);
    struct room room = room_of(56 * MIB);

    (void)state;
    if (access("/proc/self/pagemap", R_OK) != 0)
        skip();
    for (int64_t at = 0; at < bytes; at += 4 * KIB)
        assert_int_equal(memory[at], 0);
    assert_false(room_claim_output(&room, output));
    memset(memory, 1, 16 * MIB);
    assert_true(room_claim_output(&room, matrix_transpose(output)));
    assert_in_range(room.claimed_bytes, 46 * MIB, 48 * MIB); /* a huge page may reach further */
    munmap(memory, bytes);
}

static enum status take(struct pool *pool, int64_t bytes)
{
    void *memory = NULL;
    enum status status = pool_take(pool, bytes, INT64_MAX, &memory);

    if (status == STATUS_OK)
        memset(memory, 1, (size_t)bytes);
    return status;
}

static void test_the_claims_of_a_call_add_up(void **state)
{
    struct pool pool = {.is_on_host = true};

    (void)state;
    assert_int_equal(take(&pool, room_free_bytes("") * 2), STATUS_NO_MEMORY);
    pool.room = room_of(5 * MIB);
    assert_true(room_claim_output(&pool.room, matrix_make(TYPE_S, root, 512, 512, 512)));
    assert_int_equal(take(&pool, 3 * MIB), STATUS_OK);
    assert_int_equal(take(&pool, 2 * MIB), STATUS_NO_MEMORY);
    assert_int_equal(take(&pool, MIB), STATUS_OK);
    pool_recycle(&pool);
    pool_trim(&pool);
}

static int64_t lent_bytes(void)
{
    char text[4096];

    sysfile_read("", "/proc/self/smaps_rollup", text, sizeof text);
    return sysfile_field(text, "LazyFree:", 10, 0) * KIB;
}

static void test_small_blocks_stay_and_large_ones_are_lent(void **state)
{
    struct pool pool = {.is_on_host = true};

    (void)state;
    assert_int_equal(take(&pool, 8 * MIB) ?: take(&pool, 40 * MIB), STATUS_OK);
    pool.room = room_of(16 * GIB);
    pool_recycle(&pool);
    assert_int_equal(lent_bytes(), 0);
    pool.room = room_of(512 * MIB);
    pool_recycle(&pool);
    assert_in_range(lent_bytes(), 36 * MIB, 40 * MIB); /* the kernel counts in batches */
    assert_int_equal(take(&pool, 8 * MIB), STATUS_OK);
    assert_false(pool.room.is_measured);
    pool.room = room_of(39 * MIB);
    assert_int_equal(take(&pool, 40 * MIB), STATUS_NO_MEMORY);
    pool.room = room_of(40 * MIB);
    assert_int_equal(take(&pool, 40 * MIB), STATUS_OK);
    assert_int_equal(pool.count, 2);
    pool_recycle(&pool);
    pool_trim(&pool);
}

int main(void)
{
#define MADE_UP(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)
    const struct CMUnitTest tests[] = {
        MADE_UP(test_a_machine_without_limits),
        MADE_UP(test_the_tightest_level_of_version_2),
        MADE_UP(test_version_1_in_a_container_that_sees_its_cgroup_at_the_top),
        cmocka_unit_test(test_an_output_claims_the_pages_that_it_lacks),
        cmocka_unit_test(test_the_claims_of_a_call_add_up),
        cmocka_unit_test(test_small_blocks_stay_and_large_ones_are_lent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
