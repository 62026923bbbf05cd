#include "config/huge_pages.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/sysfile.h"

#define TUNABLES "GLIBC_TUNABLES"
#define TUNABLE "glibc.malloc.hugetlb="
#define REQUEST TUNABLE "1"

/* The values of OFFER_VARIABLE. The second is followed by the name that `ps` showed, if the process
 * has started anew. */
#define OPEN "huge pages"
#define TAKEN "taken by "

enum { PROCESS_NAME_BYTES = 16 };

static const char *after(const char *text, const char *prefix)
{
    return text && !strncmp(text, prefix, strlen(prefix)) ? text + strlen(prefix) : NULL;
}

static bool user_has_chosen(void)
{
    return strstr(getenv(TUNABLES) ?: "", TUNABLE) != NULL;
}

static bool add_request(void)
{
    const char *theirs = getenv(TUNABLES) ?: "";
    char *both;

    if (asprintf(&both, REQUEST "%s%s", *theirs ? ":" : "", theirs) < 0)
        return false;

    bool added = !setenv(TUNABLES, both, true);
    free(both);
    return added;
}

static void remove_request(void)
{
    const char *theirs = after(getenv(TUNABLES), REQUEST);

    if (theirs && *theirs)
        setenv(TUNABLES, theirs + 1, true);
    else if (theirs)
        unsetenv(TUNABLES);
}

/* In the kernel's other modes, every program has huge pages or none can. */
static bool request_has_effect(void)
{
    char modes[64];

    sysfile_read("/sys/kernel/mm/transparent_hugepage/", "enabled", modes, sizeof modes);
    return strstr(modes, "[madvise]") && strverscmp(gnu_get_libc_version(), "2.35") >= 0;
}

bool huge_pages_export(enum choice choice)
{
    unsetenv(OFFER_VARIABLE);
    if (choice == CHOICE_ON)
        return user_has_chosen() || add_request();
    return choice == CHOICE_OFF || !request_has_effect() || !setenv(OFFER_VARIABLE, OPEN, true);
}

/* `octave`, `R` and `Rscript` only start these. Octave's may have a version after their names. */
static bool is_octave_or_r(const char *path)
{
    const char *name = basename(path);
    size_t length = strlen(path), r_length = strlen("/exec/R");

    return after(name, "octave-cli") || after(name, "octave-gui") ||
           (length >= r_length && !strcmp(path + length - r_length, "/exec/R"));
}

void huge_pages_grant(const char *program)
{
    char path[PATH_MAX], magic[SELFMAG + 1];

    if (!after(getenv(OFFER_VARIABLE), OPEN) || user_has_chosen() || !realpath(program, path) ||
        !(is_octave_or_r(path) || !strcmp(basename(path), "octave")))
        return;
    sysfile_read("", path, magic, sizeof magic);
    if (!strcmp(magic, ELFMAG) && add_request())
        setenv(OFFER_VARIABLE, TAKEN, true);
}

static bool can_restart(void)
{
    const char *preload = getenv("LD_PRELOAD") ?: "";
    Dl_info self;

    /* libgomp has bound this thread by now, and the new process would have only that core. */
    if (getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY"))
        return false;
    /* The new process would run outside Valgrind. */
    if (strstr(preload, "vgpreload"))
        return false;
    /* Unless this library was preloaded, the program may be well under way. */
    return dladdr((void *)can_restart, &self) && strstr(preload, self.dli_fname);
}

/* Returns only if it failed. */
static void restart(const char *path, char **argv)
{
    char taken[sizeof(TAKEN) + PROCESS_NAME_BYTES] = TAKEN;

    prctl(PR_GET_NAME, taken + strlen(TAKEN));
    if (!setenv(OFFER_VARIABLE, taken, true) && add_request())
        execv(path, argv);
    remove_request();
}

void huge_pages_take_offer(char **argv)
{
    const char *offer = secure_getenv(OFFER_VARIABLE), *name = after(offer, TAKEN);
    int saved_errno = errno;
    char path[PATH_MAX] = "";

    if (offer && readlink("/proc/self/exe", path, sizeof(path) - 1) > 0 && is_octave_or_r(path)) {
        if (name && *name)
            prctl(PR_SET_NAME, name);
        if (name)
            remove_request();
        else if (!user_has_chosen() && can_restart())
            restart(path, argv);
        unsetenv(OFFER_VARIABLE);
    }
    errno = saved_errno;
}
