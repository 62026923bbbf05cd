#include "config/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "config/config.h"
#include "config/path.h"
#include "config/syntax.h"
#include "config/word.h"

static struct config config;

/* Where errors are to go is known only once everything has been read, so they wait here. */
static char errors[CONFIG_ERRORS_TOLD + 1][CONFIG_MESSAGE_BYTES];
static int error_count;

static void keep_error(enum severity severity, const char *text)
{
    if (severity == SEVERITY_ERROR)
        memcpy(errors[error_count++], text, strlen(text) + 1);
}

static void load(void)
{
    int saved_errno = errno, cancel;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    error_count = 0; /* a fork in the middle of a load makes the child start again */
    config_init(&config, keep_error);
    config_load(&config);
    config_start_log(&config);
    for (int i = 0; i < error_count; i++)
        log_warn("%s", errors[i]);
    pthread_setcancelstate(cancel, NULL);
    errno = saved_errno;
}

const struct settings *settings_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return &config.values;
}

/* The farthest file is read first, so that the last valid line is the one in force. */
static bool files_say_warm(void)
{
    struct config_files files;
    bool warm = false, value;

    file_find(&files);
    for (int i = files.count - 1; i >= 0; i--) {
        const char *cause;
        char *text = file_read(files.at[i].path, &cause);

        for (struct line line = syntax_start(text); text && syntax_next(&line);)
            if (!line.fault && word_is(line.key, "warm") &&
                toggle_kind.parse(syntax_toggle(&line), &value))
                warm = value;
        free(text);
    }
    return warm;
}

/* Every process pays for this, so it leaves the pages of `config` untouched. */
bool settings_peek_warm(void)
{
    const char *text = secure_getenv(VARIABLE_PREFIX "WARM");
    int saved_errno = errno;
    bool warm;

    path_pin_directory();
    if (!text || !toggle_kind.parse(text, &warm))
        warm = files_say_warm();
    errno = saved_errno;
    return warm;
}
