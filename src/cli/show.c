/* `liftblas config`. What it prints is itself a config file. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"

enum { SOURCE_COLUMN = 32 };

static int print_escaped(const char *text)
{
    char escaped[4 * VALUE_TEXT_BYTES];

    log_escape(escaped, sizeof(escaped), text);
    return printf("%s", escaped);
}

static void tell(enum severity severity, const char *text)
{
    if (severity != SEVERITY_NOTE) {
        cli_complain("%s", text);
        return;
    }
    printf("# ");
    print_escaped(text);
    printf("\n");
}

static void print_file(const struct config_file *file)
{
    printf("# config file: ");
    print_escaped(*file->path ? file->path : "none");
    printf("%s\n", file->local ? " (found in the working directory)" : "");
}

static void print_source(const struct config *config, struct key key, struct origin origin)
{
    char name[KEY_NAME_BYTES];

    switch (origin.layer) {
    case LAYER_FLAG:
        printf("flag %s", key_name(key, KEY_AS_FLAG, name));
        break;
    case LAYER_VARIABLE:
        printf("variable %s", key_name(key, KEY_AS_VARIABLE, name));
        break;
    case LAYER_FILE:
        print_escaped(config->file.path);
        printf(":%d", origin.line);
        break;
    case LAYER_NVBLAS:
        printf("default under an NVBLAS config");
        break;
    default:
        printf("default");
    }
}

static void print_key(const struct config *config, struct key key)
{
    char name[KEY_NAME_BYTES], text[VALUE_TEXT_BYTES];
    const struct origin *origin = config_in_force(config, key, text);

    if (!origin)
        return;

    const char *quote = strchr(text, '"') ? "'" : "\"";
    if (!strpbrk(text, " #"))
        quote = "";

    int used = printf("%s = %s", key_name(key, KEY_IN_FILE, name), quote);
    used += print_escaped(text);
    used += printf("%s", quote);
    printf("%*s # ", used < SOURCE_COLUMN ? SOURCE_COLUMN - used : 0, "");
    print_source(config, key, *origin);
    printf("\n");
}

int show_run(struct config *config, char **operands)
{
    struct key key = key_general(0);

    (void)operands;
    config->tell = tell;
    config_load(config);
    print_file(&config->file);
    do
        print_key(config, key);
    while (key_next(&key));
    return config->errors ? EXIT_USAGE : EXIT_SUCCESS;
}
