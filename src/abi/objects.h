/* A snapshot of the loaded objects, for working out where the dynamic linker would have bound a
 * name if this library were not in the way. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct object {
    char *path; /* empty for the program */
    uintptr_t begin, end;
    bool imports; /* has a relocation for the name */
};

/* In the order of loading. */
struct objects {
    struct object *at;
    int count, capacity;
};

/* Reading relocations is slow, so `imports` is worked out only for the object that holds the
 * address `only`, unless that is NULL. Without a name it is left false. */
struct objects objects_list(const char *name, const void *only);
void objects_free(struct objects *objects);
int objects_count(void);

/* The index of the object that holds the address, or -1. */
int objects_find(const struct objects *objects, const void *address);

/* What tells an object from another that is later loaded at its addresses. */
struct object_id {
    const char *path; /* NULL: the object is there for good */
    uintptr_t end;
};

/* For an object that dlopen brought. From glibc 2.35 on it stays free to go, so that a plugin can
 * be reloaded. */
struct object_id object_identify(const struct object *object);

/* For an id that has a path. Takes no lock. */
bool object_still_at(struct object_id id, const void *address);

/* A handle that keeps the object at this address loaded for good, or NULL. */
void *object_pin(const void *address);

/* The dynamic linker's own string, or NULL. dladdr would also search the object's symbols, which in
 * OpenBLAS takes longer than a small product. */
const char *object_path_at(const void *address);

/* dlsym, but never this library's own definition. */
void *object_symbol(void *handle, const char *name);
