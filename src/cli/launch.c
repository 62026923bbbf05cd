/* Running a program under the preload. The environment carries the settings to it. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/summary.h"
#include "config/huge_pages.h"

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
}

/* A child may change directory before it reads the file. */
static void export_file(const char *variable)
{
    char path[PATH_MAX];

    if (file_named(variable, path))
        cli_setenv(variable, path);
}

static void export_warned(const struct config *config)
{
    char list[FILES_MAX * PATH_MAX + 2] = ":", *end = list + 1;

    for (int i = 0; i < config->files.count; i++)
        if (*config->warnings[i])
            end = stpcpy(stpcpy(end, config->files.at[i].path), ":");
    if (list[1])
        cli_setenv(WARNED_VARIABLE, list);
}

/* AddressSanitizer exits if any library is loaded before its own, lest that hide its malloc.
 * liftblas hides nothing of libc. CUDA needs addresses that the sanitizer would otherwise reserve.
 * The user's options follow, and so win. */
static void allow_address_sanitizer(void)
{
    static const char ours[] = ASAN_ANY_ORDER ":protect_shadow_gap=0";
    const char *theirs = getenv("ASAN_OPTIONS") ?: "";

    if (strstr(theirs, ours))
        return;

    char *both = cli_format("%s%s%s", ours, *theirs ? ":" : "", theirs);
    cli_setenv("ASAN_OPTIONS", both);
    free(both);
}

void launch_prepare(const struct config *config)
{
    export_settings(config);
    export_file(CONFIG_VARIABLE);
    export_file(NVBLAS_VARIABLE);
    export_warned(config);
    preload_add();
    allow_address_sanitizer();

    /* OpenBLAS's threads spin for 2^28 cycles after each call, on the cores that the copy threads
     * need. 2^22 cycles still bridge the calls of a loop. */
    setenv("OPENBLAS_THREAD_TIMEOUT", "22", 0);
    if (!huge_pages_export(config->values.huge_pages))
        CLI_FAIL(EXIT_BROKEN, "out of memory");
}

char *launch_search_path(const char *program, int access_mode)
{
    char *folders = cli_format("%s", getenv("PATH") ?: "/bin:/usr/bin"), *rest = folders,
         *found = NULL;

    for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
        char *file = cli_format("%s%s%s", folder, *folder ? "/" : "", program);

        if (access(file, access_mode) == 0)
            found = file;
        else
            free(file);
    }
    free(folders);
    return found;
}

/* execvp's errno can mislead: EACCES may be about some other folder on PATH, and ENOENT about the
 * interpreter of a program that exists. */
int launch_exec(char **command_line)
{
    const char *program = command_line[0];
    char *file = strchr(program, '/') ? NULL : launch_search_path(program, X_OK);

    huge_pages_grant(file ?: program);
    free(file);
    execvp(program, julia_command_line(command_line));

    int error = errno;
    bool here = !access(program, F_OK);
    const char *cause = error == ENOENT && (here || !strchr(program, '/'))
                            ? "its interpreter is missing"
                            : strerror(error);
    char *on_path = *program ? launch_search_path(program, F_OK) : NULL;
    if (!strchr(program, '/') && !on_path) {
        cause =
            here ? "not found on PATH (put ./ before a file in this folder)" : "not found on PATH";
        error = ENOENT;
    }
    free(on_path);
    cli_complain("cannot run %s: %s", program, cause);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Under another launcher's report, as in a wrapper script, only the flag starts a second one. */
static bool starts_a_report(const struct config *config)
{
    char text[VALUE_TEXT_BYTES];

    if (!config->values.report)
        return false;
    ledger_attach();
    return !ledger || ledger->is_closed ||
           config_in_force(config, key_general(SETTING_report), text)->layer == LAYER_FLAG;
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
    if (starts_a_report(config))
        return supervise_end_alike(summary_run(operands)->run.status);
    return launch_exec(operands);
}
