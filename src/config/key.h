/* The settings table at run time, and the names of its entries. */
#pragma once

#include "config/table.h"

#define VARIABLE_PREFIX "LIFTBLAS_"

enum { KEY_ANY = -1, KEY_NAME_BYTES = 64 };

enum setting_id {
#define X(key, kind, fallback, help) SETTING_##key,
    SETTINGS_LIST(X)
#undef X
        SETTING_COUNT
};

struct setting {
    const char *name, *fallback, *help;
    const struct value_kind *kind;
    size_t offset; /* in struct settings */
};

extern const struct setting setting_table[SETTING_COUNT];

/* A setting, perhaps narrowed to a routine (route.gemm) and then to a type (route.dgemm). */
struct key {
    enum setting_id setting;
    int routine, type; /* or KEY_ANY */
};

enum key_style { KEY_IN_FILE, KEY_AS_VARIABLE, KEY_AS_FLAG };
enum key_match { KEY_FOUND, KEY_UNKNOWN, KEY_UNKNOWN_ROUTINE };

static inline struct key key_general(enum setting_id setting)
{
    return (struct key){setting, KEY_ANY, KEY_ANY};
}

static inline const struct value_kind *key_kind(struct key key)
{
    return setting_table[key.setting].kind;
}

/* 0 for route, 1 for route.gemm, 2 for route.dgemm. */
static inline int key_depth(struct key key)
{
    return (key.routine != KEY_ANY) + (key.type != KEY_ANY);
}

/* `name` is in any style, without the variable's prefix or the flag's dashes. */
enum key_match key_find(const char *name, struct key *key);

/* What to tell a user whose key was not found. */
const char *key_advice(enum key_match match);

/* Narrows a general key to the routine of this name, with or without its type letter. */
bool key_narrow(struct key *key, const char *routine);

/* Steps through every key, from key_general(0), each before those that narrow it. Returns false
 * after the last. */
bool key_next(struct key *key);

/* Writes the key's name into KEY_NAME_BYTES at `name`, and returns `name`. */
char *key_name(struct key key, enum key_style style, char *name);
