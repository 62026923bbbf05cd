/* Splits a config file's text into lines of `key = value` or `KEY value`, in place. */
#pragma once

#include <stdbool.h>

struct line {
    char *rest;
    int number;
    const char *key, *value; /* the value may be empty */
    const char *fault;       /* or NULL: why the line has no key and value */
};

static inline struct line syntax_start(char *text)
{
    return (struct line){.rest = text};
}

/* The value of a key that is on or off. Alone on its line, it is on. */
static inline const char *syntax_toggle(const struct line *line)
{
    return *line->value ? line->value : "on";
}

/* Moves to the next line that is not blank or a comment. Returns false at the end. */
bool syntax_next(struct line *line);
