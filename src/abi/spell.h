/* A routine's name as a library spells it. */
#pragma once

#include <stdio.h>

#include "abi/symbol.h"
#include "base/names.h"

struct name {
    char text[48];
};

static inline struct name spell_routine(enum type type, const char *routine,
                                        const struct spelling *spelling)
{
    struct name name;

    snprintf(name.text, sizeof name.text, "%s%c%s%s", spelling->prefix, type_letter(type), routine,
             spelling->suffix);
    for (char *letter = name.text; spelling->capitals && *letter; letter++)
        *letter = (char)(*letter >= 'a' ? *letter - 'a' + 'A' : *letter);
    return name;
}

/* The name with nothing around it. */
static inline struct spelling spelling_bare(bool capitals)
{
    return (struct spelling){.prefix = "", .suffix = "", .capitals = capitals};
}

static inline struct name spell_signature(const struct signature *signature,
                                          const struct spelling *spelling)
{
    return spell_routine(signature->type, routine_name(signature->routine), spelling);
}
