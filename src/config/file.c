#include "config/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "config/path.h"

#define NO_FILE "/dev/null"

bool file_named(const char *variable, char *path)
{
    const char *name = secure_getenv(variable);

    if (!name || !*name)
        return false;
    /* A name too long to resolve is kept in part, and reading it gives the error. */
    if (!path_resolve(name, path))
        *stpncpy(path, name, PATH_MAX - 1) = '\0';
    return true;
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;

    return !strcmp(path, other) ||
           (!stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

static void add(struct config_files *files, const char *path, bool local)
{
    for (int i = 0; i < files->count; i++)
        if (!strcmp(files->at[i].path, NO_FILE) || is_same_file(files->at[i].path, path))
            return;

    struct config_file *file = &files->at[files->count++];
    memcpy(file->path, path, strlen(path) + 1);
    file->local = local;
}

static void add_if_present(struct config_files *files, const char *path, bool local)
{
    if (!access(path, F_OK))
        add(files, path, local);
}

void file_find(struct config_files *files)
{
    char path[PATH_MAX];

    files->count = 0;
    if (file_named(CONFIG_VARIABLE, path))
        add(files, path, false);
    /* As in NVBLAS, the variable takes the place of the file in the working directory. */
    if (file_named(NVBLAS_VARIABLE, path))
        add(files, path, false);
    else if (path_resolve("nvblas.conf", path))
        add_if_present(files, path, true);
    if (path_in_xdg("XDG_CONFIG_HOME", "/.config", "liftblas.conf", path))
        add_if_present(files, path, false);
    add_if_present(files, "/etc/liftblas.conf", false);
}

/* Fills `text`, which has room for bytes + 1. Returns why it could not, or NULL. */
static const char *read_text(const char *path, char *text, size_t bytes)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    ssize_t got = fd < 0 ? -1 : read(fd, text, bytes);
    int error = errno;

    if (fd >= 0)
        close(fd);
    if (got < 0)
        return strerror(error);
    text[got] = '\0';
    return strlen(text) == (size_t)got ? NULL : "it is not plain text (save it as UTF-8)";
}

char *file_read(const char *path, const char **cause)
{
    struct stat status;
    char *text = NULL;

    if (stat(path, &status))
        *cause = strerror(errno);
    else if (S_ISDIR(status.st_mode))
        *cause = "it is a folder (name the file in it)";
    else if (!S_ISREG(status.st_mode) && strcmp(path, NO_FILE) != 0)
        *cause = "it is not a regular file";
    else if (status.st_size > MIB)
        *cause = "it is larger than 1 MiB";
    else if ((text = malloc((size_t)status.st_size + 1)))
        *cause = read_text(path, text, (size_t)status.st_size);
    else
        *cause = strerror(ENOMEM);
    if (!*cause)
        return text;
    free(text);
    return NULL;
}
