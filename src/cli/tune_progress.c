/* The progress bar, or a line for each step where stderr is no terminal. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/tune.h"

void tune_clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

void tune_step(struct tuning *tuning, const char *format, ...)
{
    static const char done[] = "########################";
    const int width = (int)strlen(done);
    char what[48];
    va_list values;

    va_start(values, format);
    vsnprintf(what, sizeof what, format, values);
    va_end(values);
    tune_clear_progress();
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "[%-*.*s] %s", width, width * tuning->steps_done / tuning->steps, done,
                what);
    else
        fprintf(stderr, "measuring %s\n", what);
    tuning->steps_done++;
}
