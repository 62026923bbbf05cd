/* Running a program under the preload. The environment carries the settings to it. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"

#define HUGE_PAGES_TUNABLE "glibc.malloc.hugetlb="

/* A variable that a flag overrules is removed: LIFTBLAS_ROUTE_DGEMM would otherwise outrank the
 * LIFTBLAS_ROUTE that --route becomes. The rest are printed afresh, so their paths are absolute. */
static void export_settings(const struct config *config)
{
    struct key key = key_general(0);

    do {
        char name[KEY_NAME_BYTES], text[VALUE_TEXT_BYTES];
        const struct origin *origin = config_in_force(config, key, text);

        key_name(key, KEY_AS_VARIABLE, name);
        if (origin && origin->layer >= LAYER_VARIABLE)
            cli_setenv(name, text);
        else
            unsetenv(name);
    } while (key_next(&key));
    if (config->file.variable)
        cli_setenv(config->file.variable, config->file.path);
    if (*config->warning)
        cli_setenv(WARNED_VARIABLE, config->file.path);
}

static void ask_for_huge_pages(void)
{
    const char *theirs = getenv("GLIBC_TUNABLES");

    if (!theirs || !*theirs) {
        cli_setenv("GLIBC_TUNABLES", HUGE_PAGES_TUNABLE "1");
    } else if (!strstr(theirs, HUGE_PAGES_TUNABLE)) {
        char *both = cli_format("%s:" HUGE_PAGES_TUNABLE "1", theirs);

        cli_setenv("GLIBC_TUNABLES", both);
        free(both);
    }
}

void launch_prepare(const struct config *config)
{
    export_settings(config);
    preload_add();
    if (config->values.huge_pages)
        ask_for_huge_pages();
}

int launch_exec(char **command_line)
{
    const char *program = command_line[0];

    execvp(program, command_line);
    if (errno != ENOENT) {
        cli_complain("cannot run %s: %m", program);
        return EXIT_CANNOT_RUN;
    }
    if (!strchr(program, '/'))
        cli_complain("cannot run %s: %s", program,
                     access(program, X_OK)
                         ? "not found on PATH"
                         : "not found on PATH (put ./ before a file in this folder)");
    else
        cli_complain("cannot run %s: %s", program,
                     access(program, F_OK) ? "no such file" : "its interpreter is missing");
    return EXIT_NOT_FOUND;
}

int launch_run(struct config *config, char **operands)
{
    if (!*operands)
        CLI_FAIL(EXIT_USAGE, "name a program to run, as in: liftblas octave script.m (see --help)");
    config_load(config);
    if (config->errors)
        return EXIT_USAGE;
    config_start_log(config);
    launch_prepare(config);
    return launch_exec(operands);
}
