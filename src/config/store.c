#include "config/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_folder_for(char *path)
{
    bool exists = true;

    for (char *slash = path; exists && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        exists = mkdir(path, S_IRWXU) == 0 || errno == EEXIST || access(path, F_OK) == 0;
        *slash = '/';
    }
    return exists;
}

/* A write beyond the limit on a file's size would kill the program. */
static bool may_write(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= 1 << 16)
        return true;
    errno = EFBIG;
    return false;
}

bool store_file(const char *path, void (*print)(const void *context, FILE *out),
                const void *context)
{
    char draft[PATH_MAX + sizeof ".XXXXXX"];

    snprintf(draft, sizeof draft, "%s.XXXXXX", path);

    int file = may_write() && make_folder_for(draft) ? mkostemp(draft, O_CLOEXEC) : -1;
    if (file < 0)
        return false;

    FILE *out = fdopen(file, "w");
    if (out)
        print(context, out);

    bool is_written = out && fflush(out) == 0 && fsync(file) == 0;
    if ((out ? fclose(out) : close(file)) == 0 && is_written && rename(draft, path) == 0)
        return true;

    int error = errno;
    unlink(draft);
    errno = error;
    return false;
}
