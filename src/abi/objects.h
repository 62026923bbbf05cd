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

struct objects objects_list(const char *name);
void objects_free(struct objects *objects);
int objects_count(void);

/* The index of the object that holds the address, or -1. */
int objects_find(const struct objects *objects, const void *address);

/* A handle that keeps the object at this address loaded for good, or NULL. */
void *object_pin(const void *address);
