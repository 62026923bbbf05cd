/* The CPU library that does the arithmetic. It lives in a linker namespace of its own, where
 * neither a preloaded library nor the program's BLAS or xerbla can take its symbols. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "standin.h"

static void *library;

static void *checked(void *found)
{
    if (!found)
        standin_misuse("%s", dlerror());
    return found;
}

/* OpenBLAS's destructor only frees memory, but under a lock. A child that was forked while another
 * thread held that would hang at exit. */
static void drop_destructors(void)
{
    struct link_map *map;

    dlinfo(library, RTLD_DI_LINKMAP, &map);
    for (ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        char *page = (char *)entry - (uintptr_t)entry % (uintptr_t)getpagesize();

        if (entry->d_tag != DT_FINI_ARRAYSZ)
            continue;
        STANDIN_REQUIRE(
            mprotect(page, (size_t)((char *)(entry + 1) - page), PROT_READ | PROT_WRITE) == 0);
        entry->d_un.d_val = 0;
    }
}

/* The namespace has its own libc, and so its own environment. With one thread, OpenBLAS adds no
 * thread to the program and survives a fork. */
static void load(void)
{
    static char *environment[] = {"OPENBLAS_NUM_THREADS=1", NULL, NULL};
    void *libc = checked(dlmopen(LM_ID_NEWLM, LIBC_SO, RTLD_NOW));
    char ***variables = checked(dlsym(libc, "environ"));
    Lmid_t space;

    for (char **entry = *variables; entry && *entry; entry++) {
        if (strstr(*entry, "OPENBLAS_CORETYPE=") == *entry)
            environment[1] = *entry;
    }
    *variables = environment;
    dlinfo(libc, RTLD_DI_LMID, &space);
    library = checked(dlmopen(space, "libopenblas.so.0", RTLD_LAZY));
    drop_destructors();
}

void *standin_cpu(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return checked(dlsym(library, name));
}

void *standin_cpu_routine(enum type type, const char *name)
{
    char symbol[32];

    (void)snprintf(symbol, sizeof symbol, "%c%s_", type_letter(type), name);
    return standin_cpu(symbol);
}
