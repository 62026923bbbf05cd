/* The little that happens when the library is loaded. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/imports.h"
#include "abi/lookup.h"
#include "abi/witness.h"
#include "base/loaded.h"
#include "config/huge_pages.h"
#include "observe/ledger.h"
#include "observe/report.h"
#include "runtime/runtime.h"

enum { LOOK_EVERY_US = 50000, LOOKS = 1200 };

static int is_blas(struct dl_phdr_info *object, size_t size, void *unused)
{
    const char *slash = strrchr(object->dlpi_name, '/'), *file = slash ? slash : object->dlpi_name;

    (void)size;
    (void)unused;
    return !strstr(file, "liftblas") &&
           (strstr(file, "blas") || strstr(file, "mkl") || strstr(file, "blis"));
}

/* The setting reaches every child process, and most of those are shells and tools. Some cannot even
 * have a thread, since that bars a process from entering a user namespace. */
static bool expects_blas(void)
{
    bool is_python = dlsym(RTLD_DEFAULT, "Py_IsInitialized") != NULL;

    dlerror();
    return is_python || loaded_walk(is_blas, NULL);
}

/* In Python a BLAS comes with the import of NumPy, if at all. */
static void *warm_when_useful(void *unused)
{
    (void)unused;
    for (int look = 0; look < LOOKS; look++) {
        if (loaded_walk(is_blas, NULL)) {
            warm_now();
            break;
        }
        usleep(LOOK_EVERY_US);
    }
    return NULL;
}

/* glibc gives a constructor the arguments of main. */
__attribute__((constructor)) static void on_load(int argc, char **argv)
{
    (void)argc;
    huge_pages_take_offer(argv);
    if (report_join())
        imports_time(NULL);
    lookup_note_startup();
    witness_objects();
    if (syscall(SYS_gettid) == getpid())
        exit_watch_main_thread();
    if (settings_peek_warm() && expects_blas())
        thread_start(NULL, warm_when_useful, NULL);
}

/* The start-up code of every object calls this, if anyone defines it: after the object has been
 * relocated, and before its constructors. A sanitizer's runtime does so before it is ready. */
__attribute__((visibility("default"), no_sanitize("address", "thread"))) void __gmon_start__(void)
{
    if (ledger)
        imports_time(__builtin_return_address(0));
}

__attribute__((destructor)) static void on_unload(void)
{
    witness_objects();
}
