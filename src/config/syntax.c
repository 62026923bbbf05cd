#include "config/syntax.h"

#include <string.h>

/* Text pasted from a web page has no-break spaces, and joined files have byte-order marks. */
static size_t blank_bytes(const char *text)
{
    if (!strncmp(text, "\xc2\xa0", 2))
        return 2;
    if (!strncmp(text, "\xef\xbb\xbf", 3))
        return 3;
    return *text && strchr(" \t\f\v", *text);
}

static char *skip_blanks(char *text)
{
    for (size_t bytes; (bytes = blank_bytes(text));)
        text += bytes;
    return text;
}

static bool at_end(const char *text)
{
    return !*text || *text == '#';
}

static char *take_line(struct line *line)
{
    char *start = line->rest, *end = start + strcspn(start, "\r\n");

    line->rest = end + (strncmp(end, "\r\n", 2) ? *end != '\0' : 2);
    line->number++;
    *end = '\0';
    return start;
}

static void take_quoted(struct line *line, char *text)
{
    char *close = strchr(text + 1, *text);

    line->value = text + 1;
    if (!close)
        line->fault = "the quote is not closed";
    else if (!at_end(skip_blanks(close + 1)))
        line->fault = "there is text after the closing quote";
    else
        *close = '\0';
}

/* Each blank inside the value is kept, since it may belong to a path. */
static void take_bare(struct line *line, char *text)
{
    char *end = text;

    line->value = text;
    for (; !at_end(text); text = skip_blanks(text))
        end = ++text;
    *end = '\0';
}

bool syntax_next(struct line *line)
{
    char *text;

    do {
        if (!*line->rest)
            return false;
        text = skip_blanks(take_line(line));
    } while (at_end(text));

    line->key = text;
    while (!at_end(text) && *text != '=' && !blank_bytes(text))
        text++;

    char *key_end = text;
    line->fault = key_end == line->key ? "there is no key before the =" : NULL;
    text = skip_blanks(text);
    text = skip_blanks(text + (*text == '='));
    if (*text == '"' || *text == '\'')
        take_quoted(line, text);
    else
        take_bare(line, text);
    *key_end = '\0';
    return true;
}
