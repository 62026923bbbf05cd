#include "abi/objects.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "abi/dynamic.h"
#include "base/array.h"
#include "base/loaded.h"

struct listing {
    struct objects objects;
    const char *name;
    uintptr_t only;
};

static int add_object(struct dl_phdr_info *info, size_t size, void *context)
{
    struct listing *listing = context;
    struct objects *objects = &listing->objects;
    struct dynamic dynamic = dynamic_read(info);
    struct object object = {.begin = dynamic.whole.begin, .end = dynamic.whole.end};

    (void)size;
    if (!ARRAY_MAKE_ROOM(objects->at, objects->count, objects->capacity))
        return 1;
    if (listing->name && (!listing->only || span_holds(dynamic.whole, listing->only)))
        object.imports = dynamic_imports(&dynamic, listing->name);
    object.path = strdup(info->dlpi_name);
    if (object.path)
        objects->at[objects->count++] = object;
    return !object.path;
}

struct objects objects_list(const char *name, const void *only)
{
    struct listing listing = {.name = name, .only = (uintptr_t)only};

    loaded_walk(add_object, &listing);
    return listing.objects;
}

void objects_free(struct objects *objects)
{
    for (int i = 0; i < objects->count; i++)
        free(objects->at[i].path);
    free(objects->at);
}

static int count_one(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info;
    (void)size;
    ++*(int *)count;
    return 0;
}

int objects_count(void)
{
    int count = 0;

    loaded_walk(count_one, &count);
    return count;
}

/* The kernel leaves the gap between the segments of the dynamic linker unmapped. On RHEL 8 that is
 * 2 MiB, and small libraries come to lie in it. So the innermost object is the holder. */
int objects_find(const struct objects *objects, const void *address)
{
    int found = -1;

    for (int i = 0; i < objects->count; i++) {
        const struct object *object = &objects->at[i];

        if ((uintptr_t)address >= object->begin && (uintptr_t)address < object->end &&
            (found < 0 || object->begin > objects->at[found].begin))
            found = i;
    }
    return found;
}

struct search {
    uintptr_t address;
    const char *path;
};

static int note_if_holds(struct dl_phdr_info *info, size_t size, void *context)
{
    struct search *search = context;

    (void)size;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_LOAD &&
            search->address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            search->path = info->dlpi_name;
    }
    return search->path != NULL;
}

const char *object_path_at(const void *address)
{
    struct search search = {.address = (uintptr_t)address};

    loaded_walk(note_if_holds, &search);
    return search.path;
}

void *object_pin(const void *address)
{
    const char *path = object_path_at(address);

    return path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) : NULL;
}

/* glibc 2.35's struct dl_find_object, as it is on x86-64. Older headers lack it. */
struct found_object {
    uint64_t flags;
    uintptr_t begin, end;
    const struct link_map *map;
    uint64_t rest[8];
};

static int (*_Atomic find_object)(const void *address, struct found_object *found);

struct object_id object_identify(const struct object *object)
{
    find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
    if (find_object)
        return (struct object_id){strdup(object->path), object->end};

    /* An older glibc cannot say what lies at an address without a lock, so the object must stay. */
    dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    return (struct object_id){0};
}

bool object_still_at(struct object_id id, const void *address)
{
    struct found_object found;

    return find_object(address, &found) == 0 && found.end == id.end &&
           strcmp(found.map->l_name, id.path) == 0;
}

void *object_symbol(void *handle, const char *name)
{
    static const char own = 0;
    void *address = handle ? dlsym(handle, name) : NULL;

    return address && object_path_at(address) == object_path_at(&own) ? NULL : address;
}
