#include "abi/dynamic.h"

#include <string.h>

#include "base/arith.h"

/* glibc relocates the addresses in a dynamic section, unless that is read-only. */
static const void *address_in(const struct dynamic *object, ElfW(Xword) value)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (const void *)(value && value < object->base ? object->base + value : value);
}

static void read_section(struct dynamic *object, const ElfW(Dyn) * entry)
{
    static const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    ElfW(Xword) values[DT_NUM] = {0};

    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag < DT_NUM)
            values[entry->d_tag] = entry->d_un.d_val;
        if (entry->d_tag == DT_GNU_HASH)
            object->gnu_hash = address_in(object, entry->d_un.d_val);
    }
    object->symbols = address_in(object, values[DT_SYMTAB]);
    object->strings = address_in(object, values[DT_STRTAB]);
    object->hash = address_in(object, values[DT_HASH]);
    for (int i = 0; i < COUNT_OF(tables); i++) {
        object->relocations[i].at = address_in(object, values[tables[i][0]]);
        object->relocations[i].count = values[tables[i][1]] / sizeof(ElfW(Rela));
    }
}

/* Segments come in the order of their addresses. */
static void extend(struct span *span, struct span more)
{
    *span = (struct span){span->end ? span->begin : more.begin, more.end};
}

struct dynamic dynamic_read(const struct dl_phdr_info *info)
{
    struct dynamic object = {.base = info->dlpi_addr};

    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t begin = info->dlpi_addr + segment->p_vaddr;
        struct span span = {begin, begin + segment->p_memsz};

        if (segment->p_type == PT_LOAD)
            extend(&object.whole, span);
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            extend(&object.code, span);
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            extend(&object.writable, span);
        if (segment->p_type == PT_GNU_RELRO)
            object.relro = span;
        if (segment->p_type == PT_DYNAMIC)
            read_section(&object, address_in(&object, begin));
    }
    return object;
}

const char *dynamic_name(const struct dynamic *object, const ElfW(Rela) * relocation)
{
    size_t symbol = ELF64_R_SYM(relocation->r_info);

    return symbol ? object->strings + object->symbols[symbol].st_name : "";
}

bool dynamic_imports(const struct dynamic *object, const char *name)
{
    for (int table = 0; table < COUNT_OF(object->relocations); table++) {
        for (size_t i = 0; i < object->relocations[table].count; i++) {
            if (!strcmp(dynamic_name(object, &object->relocations[table].at[i]), name))
                return true;
        }
    }
    return false;
}

static bool is_definition(const struct dynamic *object, uint32_t symbol, const char *name)
{
    return object->symbols[symbol].st_shndx != SHN_UNDEF &&
           !strcmp(object->strings + object->symbols[symbol].st_name, name);
}

/* The table is four counts, a Bloom filter, the buckets, and a word for each symbol from `first`
 * on, whose low bit ends a bucket. */
static bool gnu_hash_has(const struct dynamic *object, const char *name)
{
    const uint32_t *table = object->gnu_hash, *buckets = table + 4 + 2 * table[2];
    uint32_t count = table[0], first = table[1], hash = 5381;

    for (const char *c = name; *c; c++)
        hash = 33 * hash + (unsigned char)*c;
    for (uint32_t symbol = count ? buckets[hash % count] : 0; symbol != 0; symbol++) {
        if (is_definition(object, symbol, name))
            return true;
        if (buckets[count + symbol - first] & 1)
            break;
    }
    return false;
}

bool dynamic_defines(const struct dynamic *object, const char *name)
{
    if (object->gnu_hash)
        return gnu_hash_has(object, name);

    /* The older table is rare. Its second word is the number of symbols. */
    for (uint32_t symbol = 1; object->hash && symbol < object->hash[1]; symbol++) {
        if (is_definition(object, symbol, name))
            return true;
    }
    return false;
}
