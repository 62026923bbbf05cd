/* The flags, which come from the settings table, and their help. */
#include <stdio.h>
#include <stdlib.h>

#include "base/names.h"
#include "cli/cli.h"
#include "config/word.h"

enum { HELP_INDENT = 31, HELP_COLUMNS = 80 };

/* The value after the =, or else the next argument. A missing one is empty. */
static const char *take_value(const char *attached, char ***next)
{
    if (attached)
        return attached;
    return **next && strncmp(**next, "--", 2) != 0 ? *(*next)++ : "";
}

static bool can_be_off(struct config *config, struct key key)
{
    return key_kind(key) != &library_kind && key_kind(key)->parse("off", config->parsed);
}

static void take_setting(struct config *config, const char *flag, const char *attached,
                         char ***next)
{
    const char *negated = attached ? NULL : word_after(flag, "--no-");
    struct key key;
    enum key_match match = key_find(negated ? negated : flag + strlen("--"), &key);

    if (match != KEY_FOUND || (negated && !can_be_off(config, key)))
        CLI_FAIL(EXIT_USAGE, "unknown option %s: %s", flag, key_advice(match));
    if (negated || (key_kind(key)->is_switch && !attached))
        attached = negated ? "off" : "on";
    config_assign(config, key, (struct origin){.layer = LAYER_FLAG}, flag,
                  take_value(attached, next));
}

static bool is_setting(const char *argument)
{
    return argument && !strncmp(argument, "--", 2) && argument[2] &&
           strcmp(argument, "--help") != 0 && strcmp(argument, "--version") != 0;
}

char **options_parse(struct config *config, char **arguments)
{
    while (is_setting(*arguments)) {
        char *attached = *arguments++;
        const char *flag = strsep(&attached, "=");

        if (strcmp(flag, "--config") != 0)
            take_setting(config, flag, attached, &arguments);
        else if (attached || *arguments)
            cli_setenv(CONFIG_VARIABLE, attached ? attached : *arguments++);
        else
            CLI_FAIL(EXIT_USAGE, "--config needs a value: a file's path");
    }
    return arguments;
}

static void print_setting(enum setting_id id)
{
    const struct setting *setting = &setting_table[id];
    const char *placeholder = setting->kind->placeholder;
    char name[KEY_NAME_BYTES];
    int used;

    key_name(key_general(id), KEY_AS_FLAG, name);
    if (setting->kind->is_switch)
        used = printf("  --[no-]%s", name + strlen("--"));
    else
        used = printf("  %s%s=%s", name, setting->kind->per_routine ? "[.R]" : "", placeholder);
    printf("%*s %s [%s]\n", HELP_INDENT - used, "", setting->help, setting->fallback);
}

static void print_routines(void)
{
    int used = HELP_COLUMNS;

    for (enum routine_id routine = 0; routine < ROUTINE_COUNT; routine++) {
        if (used + (int)strlen(routine_name(routine)) >= HELP_COLUMNS)
            used = printf("\n ") - 1;
        used += printf(" %s", routine_name(routine));
    }
    printf("\n");
}

void options_print_help(void)
{
    printf("Options, with their defaults:\n");
    printf("%-*s %s\n", HELP_INDENT, "  --config=FILE",
           "read this config file over the others; /dev/null for none");
    for (int id = 0; id < SETTING_COUNT; id++)
        print_setting(id);
    printf("\nEach is also a variable (LIFTBLAS_GPU_MEMORY) and a config key (gpu_memory).\n"
           "R is one of these routines, with or without its type letter (--route.dgemm=cpu):");
    print_routines();
}
