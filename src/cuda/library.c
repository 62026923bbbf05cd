#include "cuda/library.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/loaded.h"
#include "cuda/cuda.h"

static _Thread_local char last_error[256] __attribute__((tls_model("initial-exec")));

const char *cuda_last_error(void)
{
    return last_error;
}

enum status library_fail(enum status status, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vsnprintf(last_error, sizeof last_error, format, values);
    va_end(values);
    return status;
}

struct search {
    const char *name;
    char file[64];
};

/* Opens the file in the first folder that matches `pattern` below `root`, which is plain text. */
static void *open_below(const struct search *search, const char *root, const char *pattern)
{
    char path[PATH_MAX];
    size_t length = 0;
    void *handle = NULL;
    glob_t found;

    if (!root || root[0] != '/')
        return NULL;
    for (; *root && length < sizeof path - 2; root++) {
        if (strchr("*?[]{}\\", *root))
            path[length++] = '\\';
        path[length++] = *root;
    }
    snprintf(path + length, sizeof path - length, "/%s/%s", pattern, search->file);
    if (glob(path, GLOB_BRACE, NULL, &found) != 0)
        return NULL;
    for (size_t i = found.gl_pathc; i > 0 && !handle; i--) /* the latest version first */
        handle = loaded_open(found.gl_pathv[i - 1], RTLD_NOW);
    globfree(&found);
    return handle;
}

/* pip puts CUDA 13's libraries in nvidia/cu13, and CUDA 12's each in a folder of its own. */
static void *open_from_pip(const struct search *search, const char *root, const char *packages)
{
    char pattern[160];

    snprintf(pattern, sizeof pattern, "%s/nvidia/{cu13,%s}/lib", packages, search->name);
    return open_below(search, root, pattern);
}

static int note_packages_folder(struct dl_phdr_info *object, size_t size, void *folder)
{
    const char *end = strstr(object->dlpi_name, "-packages/");

    (void)size;
    if (!end)
        return 0;
    snprintf(folder, PATH_MAX, "%.*s-packages", (int)(end - object->dlpi_name), object->dlpi_name);
    return 1;
}

static void *open_from_prefixes(const struct search *search, const char *program_prefix)
{
    /* Where liftblas is installed, such as a virtual environment that is not active. */
    char own_prefix[PATH_MAX] = "";
    Dl_info own;

    if (dladdr((void *)library_fail, &own) && strrchr(own.dli_fname, '/'))
        snprintf(own_prefix, sizeof own_prefix, "%.*s/..",
                 (int)(strrchr(own.dli_fname, '/') - own.dli_fname), own.dli_fname);

    const char *prefixes[] = {
        secure_getenv("CUDA_HOME"),
        secure_getenv("CUDA_PATH"),
        secure_getenv("CONDA_PREFIX"),
        secure_getenv("VIRTUAL_ENV"),
        program_prefix,
        own_prefix,
        "/usr/local/cuda",
        "/opt/cuda",
        "/usr/local",
        LIFTBLAS_CUDA_ROOT,
    };
    void *handle = NULL;

    for (int i = 0; i < COUNT_OF(prefixes) && !handle; i++) {
        handle = open_below(search, prefixes[i], "{lib,lib64,cuda-*/lib64}");
        if (!handle)
            handle = open_from_pip(search, prefixes[i], "lib/python3*/*-packages");
    }
    return handle;
}

void *library_open(const char *name, int version)
{
    struct search search = {.name = name};
    char folder[PATH_MAX] = "";

    snprintf(search.file, sizeof search.file, "lib%s.so.%d", name, version);
    void *handle = dlopen(search.file, RTLD_NOW | RTLD_NOLOAD);

    /* A name is loaded once in a process, so take the copy that PyTorch or CuPy will want. */
    if (!handle && loaded_walk(note_packages_folder, folder))
        handle = open_from_pip(&search, folder, ".");
    if (!handle)
        handle = loaded_open(search.file, RTLD_NOW);
    if (!handle) {
        ssize_t length = readlink("/proc/self/exe", folder, sizeof folder - 1);

        folder[max_int(length, 0)] = '\0';
        char *bin = strstr(folder, "/bin/");
        *(bin ? bin : folder) = '\0';
        handle = open_from_prefixes(&search, folder);
    }
    if (!handle)
        handle = open_from_pip(&search, secure_getenv("HOME"), ".local/lib/python3*/*-packages");
    if (!handle)
        library_fail(STATUS_NO_GPU, "%s was not found; install it, or set CUDA_HOME", search.file);
    return handle;
}
