/* Matching of keys and keywords. Case is folded in ASCII alone, since strcasecmp follows the
 * program's locale, and '-', '.' and '_' are alike, so that one name serves as flag and variable.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The character as a variable's name has it. */
static inline char word_fold(char c)
{
    if (c == '-' || c == '.')
        return '_';
    return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

/* What follows `prefix` in `text`, or NULL if `text` does not start with it. */
static inline const char *word_after(const char *text, const char *prefix)
{
    for (; *text && word_fold(*text) == word_fold(*prefix); text++)
        prefix++;
    return *prefix ? NULL : text;
}

static inline bool word_is(const char *text, const char *word)
{
    const char *rest = word_after(text, word);

    return rest && !*rest;
}
