/* Finding the library, and naming it in LD_PRELOAD. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "cli/cli.h"

#define LIBRARY_STEM "libliftblas"
#define SEPARATORS " :"

/* The dynamic linker splits LD_PRELOAD at these, expands $LIB and its kin, and has no escape. */
static bool preloadable(const char *path)
{
    return !strpbrk(path, SEPARATORS "$");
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
    char *link = cli_format("%s/" LIBRARY_STEM "-%016" PRIx64 ".so", folder,
                            hash_bytes(HASH_START, library, strlen(library)));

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
    char *library = cli_find_installed(LIBRARY_STEM ".so", "../lib");
    char *link = preloadable(library) ? NULL : link_to(library);

    set_preload(link ? link : library);
    free(link);
    free(library);
}
