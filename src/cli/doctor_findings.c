/* Prints and counts what `doctor` finds. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/doctor.h"

static int problems;

static void say(const char *topic, const char *format, va_list values)
{
    char text[2 * PATH_MAX], line[sizeof text];

    vsnprintf(text, sizeof text, format, values);
    log_escape(line, sizeof line, text);
    printf("%-9s %s\n", topic, line);
    fflush(stdout);
}

void doctor_say(const char *topic, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    say(topic, format, values);
    va_end(values);
}

void doctor_problem(const char *remedy, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    say("PROBLEM", format, values);
    va_end(values);
    doctor_say("  remedy", "%s", remedy);
    problems++;
}

int doctor_conclude(void)
{
    if (problems == 0)
        printf("\nNo problem found.\n");
    else
        printf("\n%d problem%s found.\n", problems, problems == 1 ? "" : "s");
    return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}
