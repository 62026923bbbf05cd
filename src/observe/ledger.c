#include "observe/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "config/config.h"

/* Nobody can shorten the file under a program's mapping. */
enum { SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL };

struct ledger *ledger;

static struct ledger *map(int file)
{
    void *mapped = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    return mapped == MAP_FAILED ? NULL : mapped;
}

/* The file has no name, so it goes with the last process. The launcher's descriptor stands for it,
 * and the program inherits none. */
struct ledger *ledger_create(void)
{
    int file = memfd_create("liftblas-report", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    char path[48];

    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), file);
    if (file < 0 || ftruncate(file, sizeof *ledger) || fcntl(file, F_ADD_SEALS, SEALS) ||
        setenv(LEDGER_VARIABLE, path, true))
        return NULL;

    struct ledger *made = map(file);
    if (made)
        snprintf(made->version, sizeof made->version, LIFTBLAS_VERSION);
    return made;
}

/* On another machine, or after the launcher's end, the path may lead to anything. */
static struct ledger *open_ledger(const char *path)
{
    struct stat about;

    if (stat(path, &about) || !S_ISREG(about.st_mode) || about.st_size != sizeof *ledger ||
        about.st_uid != geteuid())
        return NULL;

    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;

    int seals = fcntl(file, F_GET_SEALS);
    struct ledger *found = seals >= 0 && (seals & SEALS) == SEALS ? map(file) : NULL;
    close(file);
    if (found && strncmp(found->version, LIFTBLAS_VERSION, sizeof found->version) != 0) {
        munmap(found, sizeof *found);
        return NULL;
    }
    return found;
}

void ledger_attach(void)
{
    const char *path = secure_getenv(LEDGER_VARIABLE);
    int error = errno;

    if (path)
        ledger = open_ledger(path);
    errno = error;
}

int ledger_name_row(const char *name, bool bypasses)
{
    uint64_t hash = hash_bytes(HASH_START + bypasses, name, strlen(name)) ?: 1;

    for (int step = 0; step < LEDGER_NAMES; step++) {
        struct ledger_name *row = &ledger->names[(hash + (unsigned)step) % LEDGER_NAMES];
        uint64_t seen = 0;

        if (atomic_compare_exchange_strong(&row->hash, &seen, hash)) {
            memcpy(row->text, name, strnlen(name, sizeof row->text - 1));
            row->bypasses = bypasses;
        }
        if (seen == 0 || seen == hash)
            return (int)(row - ledger->names);
    }
    ledger->is_overfull = true;
    return -1;
}
