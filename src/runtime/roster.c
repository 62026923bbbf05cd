#include "runtime/roster.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/host.h"
#include "base/loaded.h"
#include "base/signals.h"
#include "config/settings.h"
#include "cuda/cuda.h"

enum { ROWS = 511 };

/* Rows of processes that have ended are looked for this often. */
static const double SWEEP_EVERY_S = 0.1;

/* Another layout needs another name. */
#define TABLE_NAME "/dev/shm/liftblas-1-%u"

struct table {
    atomic_uint used; /* no row from here on has ever been taken */
    struct roster_row rows[ROWS];
};

static struct table *_Atomic table;
static struct roster_row private_row, *_Atomic own = &private_row;
static _Atomic pid_t owner; /* a forked child has no table, and takes a row of its own */
static _Atomic pid_t ready_in;
static _Atomic double swept_s;

/* All that decides, before the driver has been asked, which cards a process will take. A batch
 * system gives each job files of its own. Whoever is wrongly left out shows as other work on the
 * card. The home folder keeps apart users who share an id, as in containers. */
static uint64_t cards_key(void)
{
    const struct gpu_list *gpus = &settings_get()->gpus;
    const char *texts[] = {getenv("CUDA_VISIBLE_DEVICES") ?: "all", getenv("HOME") ?: ""};
    uint64_t files = cuda_device_files();
    int64_t rank_card =
        gpus->count ? 0 : host_rank().index % max_int(__builtin_popcountll(files), 1);
    uint64_t key = hash_bytes(hash_bytes(1, &files, sizeof files), &rank_card, sizeof rank_card);

    for (int i = 0; i < COUNT_OF(texts); i++)
        key = hash_bytes(key, texts[i], strlen(texts[i]) + 1);
    return hash_bytes(key, gpus->index, (size_t)gpus->count * sizeof *gpus->index);
}

/* Anyone can make a file there, and its owner could shorten it under our mapping. */
static int open_table(void)
{
    char path[64];
    struct stat about;

    snprintf(path, sizeof path, TABLE_NAME, geteuid());

    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (file < 0 || (fstat(file, &about) == 0 && about.st_uid == geteuid() &&
                     !(about.st_mode & 0077) && fallocate(file, 0, 0, sizeof(struct table)) == 0))
        return file;
    close(file);
    return -1;
}

/* The lock belongs to this opening of the file. */
static bool lock_row(int file, int row, short type)
{
    return fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = row, .l_len = 1}) ==
           0;
}

static void clear(struct roster_row *row)
{
    row->until_s = 0;
    for (int count = 0; count < CROWD_COUNTS; count++)
        row->counts[count] = 0;
}

/* The mapping keeps the lock alive, so there is no descriptor that the program could close. */
static void take_row(int file)
{
    struct table *mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (mapped == MAP_FAILED)
        return;
    madvise(mapped, sizeof *mapped, MADV_DONTFORK);
    table = mapped;
    for (unsigned row = 0; row < ROWS; row++) {
        if (!lock_row(file, (int)row, F_WRLCK))
            continue;
        clear(&mapped->rows[row]);
        own = &mapped->rows[row];
        for (unsigned used = mapped->used; used <= row;)
            atomic_compare_exchange_weak(&mapped->used, &used, row + 1);
        return;
    }
}

/* A row that can be locked has no process. */
static void sweep(int file)
{
    for (int row = 0; row < min_int(table->used, ROWS); row++) {
        if (table->rows[row].until_s != 0 && lock_row(file, row, F_WRLCK)) {
            clear(&table->rows[row]);
            lock_row(file, row, F_UNLCK);
        }
    }
}

/* A child that was forked meanwhile would keep the locks. */
static void with_table(void (*use)(int file))
{
    struct shield shield = signals_shield();

    loaded_hold();

    int file = open_table();
    if (file >= 0) {
        use(file);
        close(file);
    }
    loaded_release();
    signals_release(&shield);
}

struct roster_row *roster_own(void)
{
    pid_t self = getpid();

    if (owner != self && atomic_exchange(&owner, self) != self) {
        table = NULL;
        own = &private_row;
        swept_s = 0;
        with_table(take_row);
        own->cards = cards_key();
        ready_in = self;
    }
    return ready_in == self ? own : &private_row;
}

static void add_rows(const struct roster_row *self, double now_s, int *sums)
{
    memset(sums, 0, CROWD_COUNTS * sizeof *sums);
    for (int i = 0; self != &private_row && i < min_int(table->used, ROWS); i++) {
        const struct roster_row *row = &table->rows[i];

        if (row == self || row->cards != self->cards || row->until_s <= now_s)
            continue;
        for (int count = 0; count < CROWD_COUNTS; count++)
            sums[count] += (int)clamp_int(row->counts[count], 0, INT16_MAX);
    }
}

void roster_count(double now_s, int sums[CROWD_COUNTS])
{
    const struct roster_row *self = roster_own();

    add_rows(self, now_s, sums);
    if (sums[CROWD_CALLERS] > 0 && now_s > swept_s + SWEEP_EVERY_S) {
        swept_s = now_s;
        with_table(sweep);
        add_rows(self, now_s, sums);
    }
}
