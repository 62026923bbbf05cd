/* A loaded object's addresses and dynamic section, read in place without the dynamic linker. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct span {
    uintptr_t begin, end;
};

static inline bool span_holds(struct span span, uintptr_t address)
{
    return address >= span.begin && address < span.end;
}

struct dynamic {
    uintptr_t base;
    struct span whole;    /* with its gaps, in which other objects may lie */
    struct span code;     /* from the first executable segment to the last */
    struct span writable; /* likewise, as it was loaded */
    struct span relro;    /* the part of that which is read-only once it is relocated */
    const ElfW(Sym) * symbols;
    const char *strings;
    const uint32_t *gnu_hash, *hash;
    struct {
        const ElfW(Rela) * at;
        size_t count;
    } relocations[2];
};

struct dynamic dynamic_read(const struct dl_phdr_info *info);

/* The name of the symbol that a relocation refers to, which is empty if there is none. */
const char *dynamic_name(const struct dynamic *object, const ElfW(Rela) * relocation);

bool dynamic_imports(const struct dynamic *object, const char *name);
bool dynamic_defines(const struct dynamic *object, const char *name);
