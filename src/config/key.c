#include "config/key.h"

#include <stddef.h>
#include <stdio.h>

#include "base/names.h"
#include "config/word.h"

const struct setting setting_table[SETTING_COUNT] = {
#define X(key, kind, fallback, help)                                                               \
    {#key, fallback, help, &kind##_kind, offsetof(struct settings, key)},
    SETTINGS_LIST(X)
#undef X
};

static bool has_type(int routine, int type)
{
    static const char letters[ROUTINE_COUNT][TYPE_COUNT + 1] = {
#define X(id, name, types) types,
        ROUTINE_LIST(X)
#undef X
    };

    return strchr(letters[routine], type_letter(type));
}

bool key_narrow(struct key *key, const char *routine)
{
    for (int id = 0; id < ROUTINE_COUNT; id++) {
        for (int type = KEY_ANY; type < TYPE_COUNT; type++) {
            bool typed = type != KEY_ANY;

            if (typed &&
                !(has_type(id, type) && word_fold(*routine) == word_fold(type_letter(type))))
                continue;
            if (word_is(routine + typed, routine_name(id))) {
                key->routine = id;
                key->type = type;
                return true;
            }
        }
    }
    return false;
}

enum key_match key_find(const char *name, struct key *key)
{
    for (int id = 0; id < SETTING_COUNT; id++) {
        const char *rest = word_after(name, setting_table[id].name);

        *key = key_general(id);
        if (rest && !*rest)
            return KEY_FOUND;
        if (rest && word_fold(*rest) == '_' && key_kind(*key)->per_routine)
            return key_narrow(key, rest + 1) ? KEY_FOUND : KEY_UNKNOWN_ROUTINE;
    }
    return KEY_UNKNOWN;
}

const char *key_advice(enum key_match match)
{
    return match == KEY_UNKNOWN_ROUTINE ? "no such routine is offloaded; liftblas --help lists them"
                                        : "liftblas --help lists the settings";
}

bool key_next(struct key *key)
{
    while (key->routine != KEY_ANY && ++key->type < TYPE_COUNT)
        if (has_type(key->routine, key->type))
            return true;
    key->type = KEY_ANY;
    if (key_kind(*key)->per_routine && ++key->routine < ROUTINE_COUNT)
        return true;
    *key = key_general(key->setting + 1);
    return key->setting < SETTING_COUNT;
}

char *key_name(struct key key, enum key_style style, char *name)
{
    static const char *const prefixes[] = {
        [KEY_IN_FILE] = "", [KEY_AS_VARIABLE] = VARIABLE_PREFIX, [KEY_AS_FLAG] = "--"};
    const char letter[2] = {(char)(key.type == KEY_ANY ? '\0' : type_letter(key.type))};
    bool narrow = key.routine != KEY_ANY;

    snprintf(name, KEY_NAME_BYTES, "%s%s%s%s%s", prefixes[style], setting_table[key.setting].name,
             narrow ? "." : "", letter, narrow ? routine_name(key.routine) : "");
    for (char *c = name; *c; c++) {
        if (style == KEY_AS_VARIABLE)
            *c = word_fold(*c);
        else if (style == KEY_AS_FLAG && *c == '_')
            *c = '-';
    }
    return name;
}
