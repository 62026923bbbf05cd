#include "config/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "config/path.h"

static bool find_named(struct config_file *file, const char *variable)
{
    const char *name = secure_getenv(variable);

    if (!name || !*name)
        return false;
    file->variable = variable;
    /* A name too long to resolve is kept in part, and reading it gives the error. */
    if (!path_resolve(name, file->path))
        *stpncpy(file->path, name, PATH_MAX - 1) = '\0';
    return true;
}

static bool find_at(struct config_file *file, const char *name)
{
    return path_resolve(name, file->path) && !access(file->path, F_OK);
}

static bool find_users(struct config_file *file)
{
    return path_in_xdg("XDG_CONFIG_HOME", "/.config", "liftblas.conf", file->path) &&
           !access(file->path, F_OK);
}

void file_find(struct config_file *file)
{
    file->variable = NULL;
    file->local = false;
    if (find_named(file, CONFIG_VARIABLE) || find_named(file, "NVBLAS_CONFIG_FILE"))
        return;
    file->local = find_at(file, "nvblas.conf");
    if (!file->local && !find_users(file) && !find_at(file, "/etc/liftblas.conf"))
        file->path[0] = '\0';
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
        return strerrordesc_np(error);
    text[got] = '\0';
    return strlen(text) == (size_t)got ? NULL : "it is not plain text (save it as UTF-8)";
}

char *file_read(const char *path, const char **cause)
{
    struct stat status;
    char *text = NULL;

    if (stat(path, &status))
        *cause = strerrordesc_np(errno);
    else if (S_ISDIR(status.st_mode))
        *cause = "it is a folder (name the file in it)";
    else if (!S_ISREG(status.st_mode) && strcmp(path, "/dev/null") != 0)
        *cause = "it is not a regular file";
    else if (status.st_size > MIB)
        *cause = "it is larger than 1 MiB";
    else if ((text = malloc((size_t)status.st_size + 1)))
        *cause = read_text(path, text, (size_t)status.st_size);
    else
        *cause = strerrordesc_np(ENOMEM);
    if (!*cause)
        return text;
    free(text);
    return NULL;
}
