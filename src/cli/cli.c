#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"

void cli_complain(const char *format, ...)
{
    char text[2 * PATH_MAX], line[sizeof(text)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    log_escape(line, sizeof(line), text);
    fprintf(stderr, "liftblas: %s\n", line);
}

void cli_setenv(const char *name, const char *value)
{
    if (setenv(name, value, true))
        CLI_FAIL(EXIT_BROKEN, "out of memory");
}

char *cli_format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        CLI_FAIL(EXIT_BROKEN, "out of memory");
    va_end(arguments);
    return text;
}

char *cli_find_installed(const char *file, const char *place)
{
    const char *const places[] = {".", place};
    char *folder = realpath("/proc/self/exe", NULL), *found = NULL;

    if (!folder)
        CLI_FAIL(EXIT_BROKEN, "cannot tell where liftblas is installed: /proc/self/exe: %m");
    *strrchr(folder, '/') = '\0';
    for (int i = 0; !found && i < COUNT_OF(places); i++) {
        char *candidate = cli_format("%s/%s/%s", folder, places[i], file);

        found = realpath(candidate, NULL);
        free(candidate);
    }
    if (!found)
        CLI_FAIL(EXIT_BROKEN, "%s is neither in %s nor in %s from there", file, folder, place);
    free(folder);
    return found;
}
