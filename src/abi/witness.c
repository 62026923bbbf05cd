#include "abi/witness.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi/objects.h"
#include "base/loaded.h"
#include "base/log.h"

/* A process may outlive doctor, which removes the file. */
static char *witness_file(void)
{
    char *file = secure_getenv(WITNESS_VARIABLE);

    return file && !access(file, W_OK) ? file : NULL;
}

static void tell(const char *file, const char *head, const char *path)
{
    char *real = realpath(path, NULL), *line = real ? malloc(PATH_MAX) : NULL;

    if (line) {
        size_t length = (size_t)snprintf(line, PATH_MAX, "%s ", head);

        length += log_escape(line + length, PATH_MAX - length, real);
        line[length++] = '\n';
        log_append(file, line, length);
    }
    free(line);
    free(real);
}

static int tell_object(struct dl_phdr_info *object, size_t size, void *file)
{
    (void)size;
    if (object->dlpi_name[0])
        tell(file, "object", object->dlpi_name);
    return 0;
}

void witness_objects(void)
{
    char *file = witness_file();

    if (!file)
        return;
    tell(file, "program", "/proc/self/exe");
    loaded_walk(tell_object, file);
}

void witness_binding(const char *name, const void *target, int int_bytes)
{
    const char *file = witness_file();
    char head[80];
    Dl_info info;

    if (!file || !dladdr(target, &info))
        return;
    snprintf(head, sizeof head, "bound %s %d", name, 8 * int_bytes);
    tell(file, head, info.dli_fname);
}
