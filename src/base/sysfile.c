#include "base/sysfile.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"

enum { PATH_BYTES = 1024 };

void sysfile_read(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_BYTES];

    snprintf(path, sizeof path, "%s%s", folder, name);

    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[max_int(length, 0)] = '\0';
    if (file >= 0)
        close(file);
}

int64_t sysfile_field(const char *text, const char *key, int base, int64_t otherwise)
{
    size_t length = strlen(key);
    char *end;

    while (strncmp(text, key, length) != 0) {
        text = strchr(text, '\n');
        if (!text++)
            return otherwise;
    }

    int64_t value = (int64_t)strtoull(text + length, &end, base);
    return end == text + length ? otherwise : value;
}

int64_t sysfile_number(const char *folder, const char *name, int64_t otherwise)
{
    char text[32];

    sysfile_read(folder, name, text, sizeof text);
    return sysfile_field(text, "", 10, otherwise);
}

/* A container may see its own cgroup at the top, under a path that names the host's folders. Those
 * are then missing, and the walk still ends at the right one. */
void sysfile_walk_cgroups(const char *root, const char *controller,
                          void (*visit)(const char *folder, void *context), void *context)
{
    char groups[4096], mark[32], folder[PATH_BYTES];

    sysfile_read(root, "/proc/self/cgroup", groups, sizeof groups);
    snprintf(mark, sizeof mark, ":%s:/", controller);

    char *group = strstr(groups, mark);
    if (!group)
        return;
    group += strlen(mark) - 1;
    group[strcspn(group, "\n")] = '\0';
    for (char *cut = group + (group[1] ? strlen(group) : 0); cut; cut = strrchr(group, '/')) {
        *cut = '\0';
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s/", root, controller, group);
        visit(folder, context);
    }
}
