#include "abi/lookup.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <stddef.h>

#include "abi/front.h"

/* The objects that every lookup sees, whenever it is made. */
static int startup_objects = INT_MAX;

void lookup_note_startup(void)
{
    startup_objects = objects_count();
}

/* In the object and in what it depends on. */
static void *lookup_from(const struct object *object, const char *name)
{
    void *handle = object->path[0] ? dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *address = object_symbol(handle, name);

    if (handle && !address && dlsym(handle, name)) /* it depends on this library */
        address = front_find(name);
    if (handle)
        dlclose(handle);
    return address;
}

/* The dynamic linker searches the global scope as it was when the importer came, then the group
 * of objects that it was loaded with. That group's root is the importer or an object before it. */
static void *provider_for(const struct objects *objects, int importer, const char *name)
{
    void *global = object_symbol(RTLD_NEXT, name), *local = NULL;
    int index = objects_find(objects, global);

    if (global && (index < startup_objects || index <= importer))
        return global;
    for (int i = importer; i >= 0 && !local; i--)
        local = lookup_from(&objects->at[i], name);
    return local ? local : global;
}

/* For a caller that came through another object's tail call or function pointer.
 * `lookup->target` is the front's definition, if there is one. */
static void ask_all_importers(const struct objects *objects, int caller, const char *name,
                              struct lookup *lookup)
{
    void *front = lookup->target;

    for (int i = 0; i < objects->count; i++) {
        void *target = objects->at[i].imports ? provider_for(objects, i, name) : NULL;

        if (target && lookup->target && target != lookup->target)
            lookup->ambiguous |= !front || !front_agrees(name, front, target);
        lookup->target = lookup->target ? lookup->target : target;
    }

    void *own = lookup->ambiguous && caller >= 0 ? lookup_from(&objects->at[caller], name) : NULL;
    if (own) {
        lookup->target = own;
        lookup->ambiguous = false;
    }
    if (!lookup->target)
        lookup->target = object_symbol(RTLD_NEXT, name);
    if (!lookup->target && caller >= 0) /* as dlsym(RTLD_DEFAULT) goes on */
        lookup->target = lookup_from(&objects->at[caller], name);
}

static bool is_preloaded(const struct objects *objects)
{
    return objects_find(objects, &startup_objects) < objects_find(objects, gnu_get_libc_version());
}

struct lookup lookup_for_site(struct site site, const char *name)
{
    const void *caller = site.caller;
    struct objects objects = objects_list(site.name, caller);
    int index = objects_find(&objects, caller);
    struct lookup lookup = {.callers = {.begin = (uintptr_t)caller, .end = (uintptr_t)caller + 1}};

    lookup.target = front_find(name);
    if (lookup.target && !is_preloaded(&objects)) {
        /* No call gets here but through the front, whatever the other objects have bound. */
        objects_free(&objects);
        return (struct lookup){.target = lookup.target, .callers = {.end = UINTPTR_MAX}};
    }
    if (index >= 0 && objects.at[index].imports) {
        void *front = lookup.target, *bound = provider_for(&objects, index, name);

        /* A wrapper such as FlexiBLAS defines the name too, and may have come through the front. */
        if (!front || objects_find(&objects, bound) != index || !front_agrees(name, front, bound))
            lookup.target = bound;
        lookup.borrowed = lookup.target && lookup.target != lookup_from(&objects.at[index], name);
        lookup.callers.begin = objects.at[index].begin;
        lookup.callers.end = objects.at[index].end;
    } else {
        objects_free(&objects);
        objects = objects_list(site.name, NULL);
        index = objects_find(&objects, caller);
        ask_all_importers(&objects, index, name, &lookup);
    }
    objects_free(&objects);
    return lookup;
}

bool lookup_is_plugin(const void *address, struct object_id *id)
{
    struct objects objects = objects_list(NULL, NULL);
    int index = objects_find(&objects, address);

    if (index >= startup_objects && id)
        *id = object_identify(&objects.at[index]);
    objects_free(&objects);
    return index >= startup_objects;
}

struct callers lookup_callers_in(const void *address)
{
    struct objects objects = objects_list(NULL, NULL);
    int index = objects_find(&objects, address);
    struct callers callers = {0};

    if (index >= 0)
        callers = (struct callers){.begin = objects.at[index].begin, .end = objects.at[index].end};
    objects_free(&objects);
    return callers;
}
