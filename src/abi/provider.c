#include "abi/provider.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "abi/objects.h"
#include "abi/spell.h"
#include "base/loaded.h"
#include "config/settings.h"

/* The definition that the file at `address` itself has for a name, or NULL. */
static void *defined_beside(const void *address, struct name name)
{
    const char *path = object_path_at(address);
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = library ? dlsym(library, name.text) : NULL;

    if (found && object_path_at(found) != path)
        found = NULL;
    if (library)
        dlclose(library);
    return found;
}

/* A name alone proves nothing: many a program has an sgemm of its own. But none has these others
 * too, under BLAS's or LAPACK's spelling and in the same file, unless that is such a library. No
 * routine is a witness for itself. */
static bool has_witnesses(const void *address, enum family family, enum type type,
                          const struct spelling *spelling)
{
    static const char witnesses[][3][6] = {
        [FAMILY_LEVEL1] = {"gemv", "trmv", "swap"},
        [FAMILY_LEVEL2] = {"gbmv", "tpsv", "swap"},
        [FAMILY_LEVEL3] = {"gemv", "trmv", "swap"},
        [FAMILY_LAPACK] = {"larfg", "lascl", "laswp"},
    };

    for (int i = 0; i < COUNT_OF(witnesses[family]); i++) {
        if (!defined_beside(address, spell_routine(type, witnesses[family][i], spelling)))
            return false;
    }
    return true;
}

/* Other programs have LINPACK's names too, and R has changed the arguments of some. */
static bool is_r(const void *address)
{
    return defined_beside(address, (struct name){"Rf_allocVector"}) &&
           defined_beside(address, (struct name){"R_registerRoutines"});
}

/* A file that has linked MKL statically, as PyTorch does, has only the routines that it calls. MKL
 * gives each a second name in capitals, which a routine of the file's own would lack. */
static bool is_mkls(const void *target, const struct signature *signature,
                    const struct spelling *spelling)
{
    struct spelling capital = spelling_bare(true);

    capital.suffix = spelling->int_bytes == 8 ? "_64" : "";
    return defined_beside(target, (struct name){"MKL_Get_Max_Threads"}) &&
           defined_beside(target, spell_signature(signature, &capital)) == target;
}

bool provider_is_standard(const void *target, const struct signature *signature,
                          const struct spelling *spelling)
{
    if (signature->family == FAMILY_LINPACK)
        return is_r(target);

    /* ACML, for one, has every routine under its bare name too, with scalars passed by value. */
    if (!spelling->prefix[0] && !spelling->suffix[0]) {
        spelling = abi_spellings;
        if (defined_beside(target, spell_signature(signature, spelling)) != target)
            return false;
    }
    return has_witnesses(target, signature->family, signature->type, spelling) ||
           is_mkls(target, signature, spelling);
}

bool provider_is_lapack(const void *address, enum type type, const struct spelling *spelling)
{
    return has_witnesses(address, FAMILY_LAPACK, type, spelling);
}

int provider_int_bytes(void *library)
{
    /* This is 3 as a 32-bit integer, and negative as a 64-bit one. To Level 1 that is no error, but
     * an empty vector. */
    const int64_t count = (int64_t)0xffffffff00000003, step = 1;
    static const float values[] = {1, 2, 1};
    static const double ones[] = {1, 1, 1};
    int (*isamax)(const int64_t *, const float *, const int64_t *) = dlsym(library, "isamax_");
    int (*cblas_isamax)(int64_t, const float *, int64_t) = dlsym(library, "cblas_isamax");
    void (*ilaver)(int64_t *, int64_t *, int64_t *) = dlsym(library, "ilaver_");
    double (*ddot)(const int64_t *, const double *, const int64_t *, const double *,
                   const int64_t *) = dlsym(library, "ddot_");

    if (isamax)
        return isamax(&count, values, &step) == 2 ? 4 : 8;
    if (cblas_isamax)
        return cblas_isamax(count, values, step) == 1 ? 4 : 8;
    if (ilaver) {
        int64_t major = -1, minor = -1, patch = -1;

        ilaver(&major, &minor, &patch);
        return major < 0 ? 4 : 8;
    }
    if (ddot) /* R's BLAS and PyTorch have none of the others */
        return ddot(&count, ones, &step, ones, &step) == 3 ? 4 : 8;
    return 0;
}

/* OpenBLAS's own functions carry the affixes of its BLAS names. */
static void *find_openblas(void *library, const struct spelling *spelling, const char *function)
{
    char name[64];

    snprintf(name, sizeof name, "%sopenblas_%s%s",
             strstr(spelling->prefix, "scipy") ? "scipy_" : "", function,
             spelling->int_bytes == 8 ? "64_" : "");
    return dlsym(library, name);
}

static bool is_reference(void *library)
{
    struct link_map *map = NULL;

    dlinfo(library, RTLD_DI_LINKMAP, &map);
    return dlsym(library, "CBLAS_CallFromC") || dlsym(library, "gsl_hypot") ||
           strstr(map->l_name, "libRblas") || strstr(map->l_name, "libRlapack") ||
           strstr(map->l_name, "libgslcblas");
}

struct cpu_library provider_describe(void *library, const struct spelling *spelling)
{
    enum { OPENBLAS_OWN_THREADS = 1 };
    static const char *const counters[] = {"MKL_Get_Max_Threads", "bli_thread_get_num_threads",
                                           "flexiblas_get_num_threads"};
    const char *(*kernel_name)(void) = find_openblas(library, spelling, "get_corename");
    struct cpu_library cpu = {.count_threads = find_openblas(library, spelling, "get_num_threads")};

    for (int i = 0; i < COUNT_OF(counters) && !cpu.count_threads; i++)
        cpu.count_threads = dlsym(library, counters[i]);
    if (!cpu.count_threads && is_reference(library))
        return cpu;

    __builtin_cpu_init();
    cpu.has_fma = __builtin_cpu_supports("fma");
    cpu.vector_bytes = __builtin_cpu_supports("avx") ? 32 : 16;
    if (__builtin_cpu_supports("avx512f"))
        cpu.vector_bytes = 64;

    /* On a processor that it does not know, OpenBLAS falls back to older kernels. */
    const char *kernel = kernel_name ? kernel_name() : "?";
    if (strcasestr("Haswell Zen", kernel))
        cpu.vector_bytes = 32;
    if (strcasestr("Katmai Prescott Core2 Nehalem Barcelona Opteron", kernel))
        cpu = (struct cpu_library){cpu.count_threads, .vector_bytes = 16};
    cpu.is_openblas = kernel_name != NULL;

    /* With OpenMP, the call would also change the program's own number of threads. */
    int (*threading)(void) = find_openblas(library, spelling, "get_parallel");
    if (cpu.count_threads && threading && threading() == OPENBLAS_OWN_THREADS)
        cpu.set_threads = find_openblas(library, spelling, "set_num_threads");
    return cpu;
}

/* Returns why the library cannot serve as cpu_blas, or NULL. */
static const char *unfitness(void *library)
{
    bool has_gemm = false;

    for (int i = 0; i < abi_spelling_count; i++)
        has_gemm |= dlsym(library, spell_routine(TYPE_D, "gemm", &abi_spellings[i]).text) != NULL;

    if (dlsym(library, "liftblas_front")) /* whatever its file is called */
        return "that is liftblas itself";
    return has_gemm ? NULL : "it has no dgemm";
}

/* The dynamic linker's message starts with the file that it is about. */
static const char *without_path(const char *message, const char *path)
{
    size_t length = strlen(path);

    return strncmp(message, path, length) || message[length] != ':' ? message
                                                                    : message + length + 2;
}

const char *provider_open(const char *path, void **library)
{
    const char *file = basename(path), *ending = strrchr(file, '.');

    if (strncmp(file, "libnvblas", 9) == 0) /* loading it would already start CUDA */
        return "that is NVBLAS, not a CPU library";
    if (ending && strcmp(ending, ".a") == 0)
        return "a static library cannot be loaded; name the .so";
    if (ending && strcasecmp(ending, ".dll") == 0)
        return "that is a Windows library; name a .so";
    *library = loaded_open(path, RTLD_LAZY);
    return *library ? unfitness(*library) : without_path(dlerror(), path);
}

void *provider_configured(void)
{
    static atomic_bool refused;
    const char *path = settings_get()->cpu_blas;
    void *library = NULL;

    if (!path[0] || refused)
        return NULL;

    const char *problem = provider_open(path, &library);
    if (problem && !atomic_exchange(&refused, true))
        log_warn("cpu_blas %s: %s; using the program's own BLAS", path, problem);
    return problem ? NULL : library;
}

void *provider_find_in_system(const char *name, int int_bytes)
{
    static const char *const narrow[] = {"libopenblas.so.0", "libblas.so.3", "liblapack.so.3"};
    static const char *const wide[] = {"libopenblas64_.so.0", "libopenblas64.so.0",
                                       "libblas64.so.3"};
    void *target = NULL, *global = object_pin(object_symbol(RTLD_NEXT, "idamax_"));

    /* Builds of either width have the same inner names, which must not bind to the other's. */
    bool clashes = global && provider_int_bytes(global) != (int_bytes ?: 4);
    int flags = RTLD_LAZY | (clashes ? RTLD_DEEPBIND : 0);

    for (int i = 0; i < COUNT_OF(narrow) && !target; i++)
        target = object_symbol(loaded_open(int_bytes == 8 ? wide[i] : narrow[i], flags), name);
    return target;
}
