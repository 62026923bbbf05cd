/* Finding the library, and naming it in LD_PRELOAD. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "cli/cli.h"

#define LIBRARY_STEM "libliftblas"
#define SEPARATORS " :"

/* The dynamic linker splits LD_PRELOAD at these, expands $LIB and its kin, and has no escape. */
static bool preloadable(const char *path)
{
    return !strpbrk(path, SEPARATORS "$");
}

static char *find_library(void)
{
    static const char *const places[] = {".", "../lib"};
    char *folder = realpath("/proc/self/exe", NULL), *library = NULL;

    if (!folder)
        CLI_FAIL(EXIT_BROKEN, "cannot tell where liftblas is installed: /proc/self/exe: %m");
    *strrchr(folder, '/') = '\0';
    for (int i = 0; !library && i < COUNT_OF(places); i++) {
        char *candidate = cli_format("%s/%s/" LIBRARY_STEM ".so", folder, places[i]);

        library = realpath(candidate, NULL);
        free(candidate);
    }
    if (!library)
        CLI_FAIL(EXIT_BROKEN, LIBRARY_STEM ".so is neither in %s nor in ../lib from there", folder);
    free(folder);
    return library;
}

/* FNV-1a */
static uint64_t hash(const char *text)
{
    uint64_t value = 0xcbf29ce484222325;

    for (; *text; text++)
        value = (value ^ (unsigned char)*text) * 0x100000001b3;
    return value;
}

/* Whoever can write to the folder can have code loaded into the program. */
static bool make_private_folder(const char *folder)
{
    struct stat status;

    mkdir(folder, S_IRWXU);
    return !lstat(folder, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* A link outlives the launcher, as children need. LD_LIBRARY_PATH would do for spaces, but could
 * change which other libraries the program gets. */
static char *link_to(const char *library)
{
    const char *base = getenv("TMPDIR");
    char *folder = cli_format("%s/liftblas-%u",
                              base && *base == '/' && preloadable(base) ? base : "/tmp", geteuid());
    char *link = cli_format("%s/" LIBRARY_STEM "-%016" PRIx64 ".so", folder, hash(library));

    if (!make_private_folder(folder) || (symlink(library, link) && errno != EEXIST))
        CLI_FAIL(EXIT_BROKEN,
                 "LD_PRELOAD cannot hold the path %s, and %s is not a private folder for a link to "
                 "it; set TMPDIR, or install under a path with no space, colon or $",
                 library, folder);
    free(folder);
    return link;
}

/* The library goes before any preloaded BLAS, but after a sanitizer's runtime, which insists on
 * being first. It replaces any other liftblas, which would intercept each forwarded call again. */
static void set_preload(const char *library)
{
    const char *theirs = getenv("LD_PRELOAD");
    char *entries = cli_format("%s", theirs ? theirs : ""), *rest = entries;
    char *list = cli_format("%s", library);

    for (const char *entry; (entry = strsep(&rest, SEPARATORS));) {
        const char *name = basename(entry);

        if (!*entry || !strncmp(name, LIBRARY_STEM, strlen(LIBRARY_STEM)))
            continue;

        bool first = entry == entries && (strstr(name, "san.so") || strstr(name, "clang_rt."));
        char *longer = cli_format("%s:%s", first ? entry : list, first ? list : entry);
        free(list);
        list = longer;
    }
    cli_setenv("LD_PRELOAD", list);
    free(list);
    free(entries);
}

void preload_add(void)
{
    char *library = find_library();
    char *link = preloadable(library) ? NULL : link_to(library);

    set_preload(link ? link : library);
    free(link);
    free(library);
}
