/* Reads a program or library from disk. Every offset in it is checked before use. */
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/binding.h"
#include "cli/cli.h"
#include "cli/doctor.h"

struct image {
    const char *bytes;
    uint64_t size;
};

/* NULL unless it lies within the file, aligned. */
static const void *table_at(struct image image, uint64_t offset, uint64_t bytes, size_t alignment)
{
    bool fits = offset <= image.size && bytes <= image.size - offset && offset % alignment == 0;

    return fits ? image.bytes + offset : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool is_exported_name(const char *text)
{
    static struct name *names;
    size_t count = (size_t)abi_symbol_count;

    if (!names) {
        names = calloc(count, sizeof *names);
        if (!names)
            CLI_FAIL(EXIT_BROKEN, "out of memory");
        for (size_t i = 0; i < count; i++)
            names[i] = spell_signature(&abi_signatures[abi_symbols[i].signature],
                                       &abi_spellings[abi_symbols[i].spelling]);
        qsort(names, count, sizeof *names, compare_names);
    }
    return bsearch(text, names, count, sizeof *names, compare_names) != NULL;
}

static void read_symbols(struct image image, const Elf64_Shdr *table, const Elf64_Shdr *names,
                         struct elf_traits *traits)
{
    const Elf64_Sym *symbols = table_at(image, table->sh_offset, table->sh_size, 8);
    const char *text = table_at(image, names->sh_offset, names->sh_size, 1);
    bool dynamic = table->sh_type == SHT_DYNSYM;

    if (!symbols || !text || names->sh_size == 0 || text[names->sh_size - 1])
        return;
    for (uint64_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const char *name = symbols[i].st_name < names->sh_size ? text + symbols[i].st_name : "";
        bool defined = symbols[i].st_shndx != SHN_UNDEF;

        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_OBJECT || !is_exported_name(name))
            continue;
        traits->imports |= dynamic && !defined;
        traits->exports |= dynamic && defined;
        traits->holds_gemm |= defined && strstr(name, "gemm");
    }
}

static void read_sections(struct image image, const Elf64_Ehdr *header, struct elf_traits *traits)
{
    const Elf64_Shdr *sections =
        table_at(image, header->e_shoff, header->e_shnum * sizeof *sections, 8);

    for (int i = 0; sections && i < header->e_shnum; i++) {
        const Elf64_Shdr *section = &sections[i];
        const char *content = table_at(image, section->sh_offset, section->sh_size, 1);

        if ((section->sh_type == SHT_DYNSYM || section->sh_type == SHT_SYMTAB) &&
            section->sh_link < header->e_shnum)
            read_symbols(image, section, &sections[section->sh_link], traits);

        /* A stripped BLAS still has the name that it gives to xerbla. */
        if (content && section->sh_type == SHT_PROGBITS && section->sh_flags == SHF_ALLOC)
            traits->holds_gemm |=
                memmem(content, section->sh_size, "DGEMM ", sizeof "DGEMM ") != NULL;
    }
}

static struct elf_traits read_image(struct image image)
{
    const Elf64_Ehdr *header = table_at(image, 0, sizeof *header, 8);
    struct elf_traits traits = {0};

    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return traits;

    const Elf64_Phdr *segments =
        table_at(image, header->e_phoff, header->e_phnum * sizeof *segments, 8);
    traits.is_static = segments != NULL;
    for (int i = 0; segments && i < header->e_phnum; i++)
        traits.is_static &= segments[i].p_type != PT_INTERP;
    read_sections(image, header, &traits);
    return traits;
}

struct elf_traits doctor_inspect(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct elf_traits traits = {0};
    struct stat status;

    if (file < 0)
        return traits;

    size_t size = fstat(file, &status) ? 0 : (size_t)status.st_size;
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes != MAP_FAILED) {
        traits = read_image((struct image){bytes, size});
        munmap(bytes, size);
    }
    close(file);
    return traits;
}
