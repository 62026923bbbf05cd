#include "abi/imports.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi/dynamic.h"
#include "abi/spell.h"
#include "abi/stopwatch.h"
#include "base/array.h"
#include "base/loaded.h"
#include "observe/ledger.h"

struct known {
    struct dynamic object;
    bool is_library; /* a BLAS or LAPACK */
};

/* The other objects are listed only once a name looks like a routine's. */
struct search {
    const void *address;
    struct dynamic liftblas;
    ARRAY(struct known) others;
};

/* By names that, unlike dswap, other programs neither invent nor copy. */
static bool is_library(const struct dynamic *object)
{
    for (const struct spelling *at = abi_spellings; at < abi_spellings + abi_spelling_count; at++) {
        if (dynamic_defines(object, spell_routine(TYPE_D, "tpsv", at).text) ||
            dynamic_defines(object, spell_routine(TYPE_D, "laswp", at).text))
            return true;
    }
    return false;
}

static int note_object(struct dl_phdr_info *info, size_t size, void *context)
{
    struct search *search = context;
    struct dynamic object = dynamic_read(info);

    (void)size;
    if (span_holds(object.code, (uintptr_t)note_object))
        search->liftblas = object;
    else if (!ARRAY_APPEND(search->others, ((struct known){object, is_library(&object)})))
        ledger->is_overfull = true;
    return 0;
}

static bool skip(const char **text, const char *prefix)
{
    size_t length = strlen(prefix);
    bool has_it = !strncmp(*text, prefix, length);

    *text += has_it ? length : 0;
    return has_it;
}

static bool cut(const char *text, size_t *length, const char *suffix)
{
    size_t tail = strlen(suffix);
    bool has_it = *length > tail && !strncmp(text + *length - tail, suffix, tail);

    *length -= has_it ? tail : 0;
    return has_it;
}

/* Gives "dgges" for scipy_dgges_64_, and "LAPACKE_dgges" for LAPACKE_dgges64_. False for what
 * is no routine of a type, such as xerbla or ilaver, by whose address R finds its LAPACK. */
static bool plain_name(const char *symbol, char name[LEDGER_NAME_BYTES])
{
    skip(&symbol, "scipy_");

    bool is_c = skip(&symbol, "cblas_");
    const char *routine = symbol;
    size_t length = strlen(symbol);

    is_c |= skip(&routine, "LAPACKE_");
    skip(&routine, "i");
    if (!*routine || !strchr("sdcz", *routine) || length >= LEDGER_NAME_BYTES)
        return false;
    if (!cut(symbol, &length, "64_"))
        cut(symbol, &length, "64");
    if (!cut(symbol, &length, "_") && !is_c)
        return false;
    *(char *)mempcpy(name, symbol, length) = '\0';
    return true;
}

/* The dynamic linker has made the whole pages of the RELRO part read-only. */
static void store(const struct dynamic *object, uintptr_t *slot, uintptr_t value)
{
    uintptr_t page_bytes = (uintptr_t)getpagesize(), mask = ~(page_bytes - 1);
    struct span sealed = {object->relro.begin & mask, object->relro.end & mask};
    char *page = (char *)slot - (uintptr_t)slot % page_bytes;

    if (!span_holds(sealed, (uintptr_t)slot)) {
        *slot = value;
    } else if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) == 0) {
        *slot = value;
        mprotect(page, page_bytes, PROT_READ);
    }
}

static bool is_function_slot(const struct dynamic *object, const ElfW(Rela) * relocation)
{
    int kind = ELF64_R_TYPE(relocation->r_info);
    uintptr_t slot = object->base + relocation->r_offset;

    if (kind != R_X86_64_JUMP_SLOT && kind != R_X86_64_GLOB_DAT && kind != R_X86_64_64)
        return false;

    const ElfW(Sym) *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
    return symbol->st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT &&
           relocation->r_addend == 0 && slot % sizeof slot == 0 &&
           span_holds(object->writable, slot);
}

static bool is_in_a_library(const struct search *search, uintptr_t address)
{
    for (int i = 0; i < search->others.count; i++) {
        if (span_holds(search->others.at[i].object.code, address))
            return search->others.at[i].is_library;
    }
    return false;
}

/* A program may have a function of its own under a routine's name. */
static bool only_libraries_define(const struct search *search, const char *symbol)
{
    bool found = false;

    for (int i = 0; i < search->others.count; i++) {
        if (!dynamic_defines(&search->others.at[i].object, symbol))
            continue;
        if (!search->others.at[i].is_library)
            return false;
        found = true;
    }
    return found;
}

static void time_import(struct search *search, const struct dynamic *object,
                        const ElfW(Rela) * relocation)
{
    const char *symbol = dynamic_name(object, relocation);
    char name[LEDGER_NAME_BYTES];

    if (!is_function_slot(object, relocation) || !plain_name(symbol, name))
        return;
    if (!search->liftblas.symbols)
        loaded_walk(note_object, search);

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    uintptr_t *slot = (uintptr_t *)(object->base + relocation->r_offset);
    bool is_covered = dynamic_defines(&search->liftblas, symbol);

    /* A lazy slot leads back to the object's own PLT. A covered routine's is left alone, since
     * liftblas must see who calls. */
    bool is_lazy = ELF64_R_TYPE(relocation->r_info) == R_X86_64_JUMP_SLOT &&
                   span_holds(object->code, *slot) && !is_covered;

    if (is_lazy ? only_libraries_define(search, symbol) : is_in_a_library(search, *slot))
        store(object, slot, stopwatch_for(*slot, is_lazy ? slot : NULL, name, is_covered) ?: *slot);
}

static int time_object(struct dl_phdr_info *info, size_t size, void *context)
{
    struct search *search = context;
    struct dynamic object = dynamic_read(info);

    (void)size;
    if ((search->address && !span_holds(object.code, (uintptr_t)search->address)) ||
        is_library(&object))
        return 0;
    for (int table = 0; table < COUNT_OF(object.relocations); table++) {
        for (size_t i = 0; i < object.relocations[table].count; i++)
            time_import(search, &object, &object.relocations[table].at[i]);
    }
    return 0;
}

void imports_time(const void *address)
{
    struct search search = {.address = address};
    int error = errno;

    loaded_walk(time_object, &search);
    free(search.others.at);
    errno = error;
}
