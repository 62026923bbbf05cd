#include "config/path.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char directory[PATH_MAX];

void path_pin_directory(void)
{
    if (!getcwd(directory, sizeof(directory)))
        directory[0] = '\0';
}

bool path_resolve(const char *text, char *path)
{
    const char *home = strncmp(text, "~/", 2) ? NULL : secure_getenv("HOME");
    const char *base = "";

    if (home && *home == '/') {
        base = home;
        text += 2;
    } else if (*text != '/') {
        if (!*directory)
            path_pin_directory();
        base = directory;
        if (*base && !strncmp(text, "./", 2))
            text += 2;
    }

    size_t base_bytes = strlen(base);
    bool slash = base_bytes && base[base_bytes - 1] != '/';
    if (!*text || base_bytes + slash + strlen(text) >= PATH_MAX)
        return false;

    char *end = mempcpy(path, base, base_bytes);
    if (slash)
        *end++ = '/';
    memcpy(end, text, strlen(text) + 1);
    return true;
}

bool path_in_xdg(const char *variable, const char *in_home, const char *file, char *path)
{
    static const char folder[] = "/liftblas/";
    const char *base = secure_getenv(variable), *middle = "";

    /* The XDG specification has a relative path ignored. */
    if (!base || *base != '/') {
        base = secure_getenv("HOME");
        middle = in_home;
    }
    if (!base || *base != '/' ||
        strlen(base) + strlen(middle) + sizeof(folder) + strlen(file) > PATH_MAX)
        return false;
    stpcpy(stpcpy(stpcpy(stpcpy(path, base), middle), folder), file);
    return true;
}
