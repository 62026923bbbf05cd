#include "config/config.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/names.h"
#include "config/huge_pages.h"
#include "config/nvblas.h"
#include "config/syntax.h"
#include "config/word.h"

/* `line` is 0 for a problem that is not on a line of a file. */
__attribute__((format(printf, 4, 5))) static void
problem(struct config *config, enum severity severity, int line, const char *format, ...)
{
    char text[CONFIG_MESSAGE_BYTES];
    va_list arguments;

    if (severity == SEVERITY_ERROR && ++config->errors > CONFIG_ERRORS_TOLD)
        return;

    const char *path = config->files.at[config->reading].path;
    int used = line ? snprintf(text, sizeof(text), "%.400s:%d: ", path, line) : 0;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof(text) - (size_t)used, format, arguments);
    va_end(arguments);
    if (severity == SEVERITY_WARNING)
        memcpy(config->warnings[config->reading], text, strlen(text) + 1);
    if (config->tell)
        config->tell(severity, text);
}

/* A setting has a cell for each routine and type, or only one. A key covers a run of them. */
struct cells {
    int first, end;
};

static struct cells key_cells(struct key key)
{
    int first = key.routine * TYPE_COUNT;

    if (key.routine == KEY_ANY)
        return (struct cells){0, key_kind(key)->per_routine ? ROUTINE_COUNT * TYPE_COUNT : 1};
    if (key.type == KEY_ANY)
        return (struct cells){first, first + TYPE_COUNT};
    return (struct cells){first + key.type, first + key.type + 1};
}

static size_t cell_offset(struct key key, int cell)
{
    return setting_table[key.setting].offset + (size_t)cell * key_kind(key)->bytes;
}

static bool outranks(struct origin a, struct origin b)
{
    if (a.layer != b.layer)
        return a.layer > b.layer;
    return a.file != b.file ? a.file < b.file : a.depth > b.depth;
}

/* A Level 2 call that is forced onto a card sends its whole matrix for one pass over it. So only a
 * key that names the routine can force it: of a general key's values, just `cpu` holds for it.
 * The same goes for Level 1 and the copy threads. */
static bool is_exempt(const struct config *config, struct key key, int cell)
{
    if (key.routine != KEY_ANY || !family_is_one_pass(routine_family(cell / TYPE_COUNT)))
        return false;
    return key.setting == SETTING_min_size ||
           (key.setting == SETTING_route && *(const enum route *)config->parsed == ROUTE_GPU);
}

/* Puts config->parsed wherever nothing of higher rank stands. */
static void store(struct config *config, struct key key, struct origin origin)
{
    struct cells cells = key_cells(key);

    origin.depth = (uint8_t)key_depth(key);
    for (int cell = cells.first; cell < cells.end; cell++) {
        struct origin *held = &config->origins[key.setting][cell];
        char *value = (char *)&config->values + cell_offset(key, cell);

        if (outranks(*held, origin))
            continue;
        *held = origin;
        if (is_exempt(config, key, cell))
            key_kind(key)->parse(setting_table[key.setting].fallback, value);
        else
            memcpy(value, config->parsed, key_kind(key)->bytes);
    }
}

static bool parse(struct config *config, const struct value_kind *kind, int line, const char *name,
                  const char *text)
{
    if (kind->parse(text, config->parsed))
        return true;
    if (*text)
        problem(config, SEVERITY_ERROR, line, "bad value \"%.100s\" for %s: expected %s", text,
                name, kind->expected);
    else
        problem(config, SEVERITY_ERROR, line, "%s needs a value: %s", name, kind->expected);
    return false;
}

void config_assign(struct config *config, struct key key, struct origin origin, const char *name,
                   const char *text)
{
    if (parse(config, key_kind(key), origin.line, name, text))
        store(config, key, origin);
}

void config_init(struct config *config, void (*tell)(enum severity severity, const char *text))
{
    memset(config, 0, sizeof(*config));
    config->tell = tell;
    for (int id = 0; id < SETTING_COUNT; id++)
        config_assign(config, key_general(id), (struct origin){.layer = LAYER_DEFAULT},
                      setting_table[id].name, setting_table[id].fallback);
}

/* Returns the key that the line sets, with its value in config->parsed, or false if it sets none.
 */
static bool parse_nvblas_line(struct config *config, const struct line *line, struct key *key)
{
    struct nvblas_keyword keyword = nvblas_find(line->key);

    *key = keyword.key;
    if (keyword.meaning == NVBLAS_UNKNOWN) {
        problem(config, SEVERITY_ERROR, line->number, "unknown NVBLAS keyword \"%.100s\"",
                line->key);
        return false;
    }
    config_assign(config, key_general(SETTING_device_pointers),
                  (struct origin){.layer = LAYER_NVBLAS}, line->key, "on");
    if (keyword.meaning == NVBLAS_UNNEEDED) {
        problem(config, SEVERITY_NOTE, line->number, "%s is accepted and not needed", line->key);
        return false;
    }
    if (keyword.meaning == NVBLAS_SETTING)
        return parse(config, key_kind(*key), line->number, line->key, line->value);

    bool on = parse(config, &toggle_kind, line->number, line->key, syntax_toggle(line)) &&
              config->parsed[0];
    return on && key_kind(*key)->parse(keyword.implied, config->parsed);
}

/* The same, for any line. */
static bool parse_line(struct config *config, const struct line *line, struct key *key)
{
    if (line->fault) {
        problem(config, SEVERITY_ERROR, line->number, "%s", line->fault);
        return false;
    }
    if (word_after(line->key, "NVBLAS_"))
        return parse_nvblas_line(config, line, key);

    enum key_match match = key_find(line->key, key);
    if (match != KEY_FOUND) {
        problem(config, SEVERITY_ERROR, line->number, "unknown key \"%.100s\": %s", line->key,
                key_advice(match));
        return false;
    }
    return parse(config, key_kind(*key), line->number, line->key,
                 key_kind(*key)->is_switch ? syntax_toggle(line) : line->value);
}

static bool names_a_file(const struct config *config, struct key key)
{
    return key_kind(key)->is_path && *config->parsed &&
           (key_kind(key) == &library_kind || !log_is_stream(config->parsed));
}

void config_parse(struct config *config, char *text)
{
    struct origin origin = {.layer = LAYER_FILE, .file = (uint8_t)config->reading};
    int first_refused = 0;
    struct key key;

    for (struct line line = syntax_start(text); syntax_next(&line);) {
        if (!parse_line(config, &line, &key))
            continue;
        origin.line = line.number;
        if (!config->files.at[config->reading].local || !names_a_file(config, key))
            store(config, key, origin);
        else if (!first_refused)
            first_refused = line.number;
    }
    if (first_refused)
        problem(config, SEVERITY_WARNING, first_refused,
                "a file found in the working directory may not name a library to load or a file to "
                "write, so such lines are ignored; to allow them, name it in " CONFIG_VARIABLE);
}

static void load_file(struct config *config, int index)
{
    const char *path = config->files.at[index].path, *cause;
    char *text = file_read(path, &cause);

    config->reading = index;
    if (text)
        config_parse(config, text);
    else
        problem(config, SEVERITY_WARNING, 0, "ignoring the config file %.400s: %s", path, cause);
    free(text);
}

/* An unknown variable is no error: module systems set LIFTBLAS_ROOT and the like. */
static void load_variable(struct config *config, const char *name)
{
    const char *text = secure_getenv(name);
    char proper[KEY_NAME_BYTES];
    struct key key;

    if (!text || !*text || !strcmp(name, CONFIG_VARIABLE) || !strcmp(name, WARNED_VARIABLE) ||
        !strcmp(name, OFFER_VARIABLE) || !strcmp(name, LEDGER_VARIABLE))
        return;

    enum key_match match = key_find(name + strlen(VARIABLE_PREFIX), &key);
    if (match == KEY_UNKNOWN_ROUTINE)
        problem(config, SEVERITY_ERROR, 0, "unknown variable %s: %s", name, key_advice(match));
    else if (match == KEY_FOUND && !strcmp(name, key_name(key, KEY_AS_VARIABLE, proper)))
        config_assign(config, key, (struct origin){.layer = LAYER_VARIABLE}, name, text);
    else
        problem(config, SEVERITY_NOTE, 0, "the variable %s is not a setting", name);
}

void config_load(struct config *config)
{
    for (char **entry = environ; entry && *entry; entry++) {
        char name[KEY_NAME_BYTES];

        if (strncmp(*entry, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) != 0)
            continue;
        snprintf(name, sizeof(name), "%.*s", (int)strcspn(*entry, "="), *entry);
        load_variable(config, name);
    }
    file_find(&config->files);
    for (int i = 0; i < config->files.count; i++)
        load_file(config, i);
    if (config->tell && config->errors > CONFIG_ERRORS_TOLD) {
        char text[sizeof("and -2147483648 more errors")];

        snprintf(text, sizeof(text), "and %d more errors", config->errors - CONFIG_ERRORS_TOLD);
        config->tell(SEVERITY_ERROR, text);
    }
}

static bool launcher_has_warned(const char *path)
{
    const char *list = secure_getenv(WARNED_VARIABLE);

    for (const char *at = list; at && *at && (at = strstr(at + 1, path));)
        if (at[-1] == ':' && at[strlen(path)] == ':')
            return true;
    return false;
}

void config_start_log(const struct config *config)
{
    log_configure(config->values.log, config->values.log_file);
    for (int i = 0; i < config->files.count; i++)
        if (*config->warnings[i] && !launcher_has_warned(config->files.at[i].path))
            log_warn("%s", config->warnings[i]);
}

const struct origin *config_in_force(const struct config *config, struct key key, char *text)
{
    struct cells cells = key_cells(key);

    for (int cell = cells.first; cell < cells.end; cell++) {
        const struct origin *origin = &config->origins[key.setting][cell];

        if (origin->depth == key_depth(key)) {
            key_kind(key)->print((const char *)&config->values + cell_offset(key, cell), text);
            return origin;
        }
    }
    return NULL;
}
