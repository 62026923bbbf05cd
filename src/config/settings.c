#include "config/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "config/config.h"
#include "config/path.h"
#include "config/syntax.h"
#include "config/word.h"

static struct config config;

static void tell_log(enum severity severity, const char *text)
{
    if (severity == SEVERITY_ERROR || (severity == SEVERITY_WARNING && !config_warned(&config)))
        log_warn("%s", text);
}

static void load(void)
{
    static output_value log_file;
    int saved_errno = errno, cancel;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    config_init(&config, NULL);
    config_load(&config);
    memcpy(log_file, config.values.log_file, strlen(config.values.log_file) + 1);
    log_configure(config.values.log, log_file);
    /* Only now is it known where problems are to be told. */
    if (config.warnings || config.errors) {
        config_init(&config, tell_log);
        config_load(&config);
    }
    pthread_setcancelstate(cancel, NULL);
    errno = saved_errno;
}

const struct settings *settings_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return &config.values;
}

static bool file_says_warm(void)
{
    struct config_file file;
    const char *cause;
    bool warm = false, value;

    file_find(&file);

    char *text = *file.path ? file_read(file.path, &cause) : NULL;
    for (struct line line = syntax_start(text); text && syntax_next(&line);)
        if (!line.fault && word_is(line.key, "warm") &&
            toggle_kind.parse(syntax_toggle(&line), &value))
            warm = value;
    free(text);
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
        warm = file_says_warm();
    errno = saved_errno;
    return warm;
}
