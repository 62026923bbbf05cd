#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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
