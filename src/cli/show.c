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

static void print_files(const struct config_files *files)
{
    if (files->count == 0)
        printf("# config file: none\n");
    for (int i = 0; i < files->count; i++) {
        printf("# config file: ");
        print_escaped(files->at[i].path);
        printf("%s\n", files->at[i].local ? " (found in the working directory)" : "");
    }
}

char *show_source(const struct config *config, struct key key, struct origin origin)
{
    char name[KEY_NAME_BYTES];

    switch (origin.layer) {
    case LAYER_FLAG:
        return cli_format("flag %s", key_name(key, KEY_AS_FLAG, name));
    case LAYER_VARIABLE:
        return cli_format("variable %s", key_name(key, KEY_AS_VARIABLE, name));
    case LAYER_FILE:
        return cli_format("%s:%d", config->files.at[origin.file].path, origin.line);
    case LAYER_NVBLAS:
        return cli_format("default under an NVBLAS config");
    default:
        return cli_format("default");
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

    char *source = show_source(config, key, *origin);
    print_escaped(source);
    printf("\n");
    free(source);
}

int show_run(struct config *config, char **operands)
{
    struct key key = key_general(0);

    (void)operands;
    config->tell = tell;
    config_load(config);
    print_files(&config->files);
    do
        print_key(config, key);
    while (key_next(&key));
    return config->errors ? EXIT_USAGE : EXIT_SUCCESS;
}
