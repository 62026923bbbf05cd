#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define QUOTE(token) #token
#define TEXT_OF(macro) QUOTE(macro)

/* A line is shorter than PIPE_BUF, so a pipe keeps it whole too. */
enum { LINE_BYTES = 1024 };

static enum log_level log_level = LOG_WARN;
static const char *log_path = LOG_STDERR;
static atomic_llong warnings;
static atomic_bool file_failed;

void log_configure(enum log_level level, const char *path)
{
    log_level = level;
    log_path = *path ? path : LOG_STDERR;
}

bool log_tracing(void)
{
    return log_level == LOG_TRACE;
}

/* A closed pipe or a file size limit raises a signal that would end the program. */
static bool write_without_signals(int fd, const char *text, size_t bytes)
{
    sigset_t fatal, saved;
    ssize_t written;

    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &saved);
    do
        written = write(fd, text, bytes);
    while (written < 0 && errno == EINTR);

    int error = written < 0 ? errno : ENOSPC;
    if (error == EPIPE || error == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    errno = error;
    return written == (ssize_t)bytes;
}

/* An inherited or redirected stream is never close-on-exec. A descriptor that is, is a file of the
 * program's that took the number after the stream was closed. */
static bool write_stream(int fd, const char *text, size_t bytes)
{
    errno = EBADF;
    return fcntl(fd, F_GETFD) == 0 && write_without_signals(fd, text, bytes);
}

/* No descriptor is kept, since the program may close it and reuse its number. O_NONBLOCK fails the
 * opening of a FIFO that nobody reads. */
static bool write_file(const char *path, const char *text, size_t bytes)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);

    if (fd < 0)
        return false;
    fcntl(fd, F_SETFL, O_APPEND);

    bool done = write_without_signals(fd, text, bytes);
    close(fd);
    return done;
}

bool log_append(const char *path, const char *text, size_t bytes)
{
    int cancel;
    bool done;

    /* BLAS routines are not cancellation points, but open and write are. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    if (log_is_stream(path))
        done = write_stream(strcmp(path, LOG_STDOUT) ? STDERR_FILENO : STDOUT_FILENO, text, bytes);
    else
        done = write_file(path, text, bytes);
    pthread_setcancelstate(cancel, NULL);
    return done;
}

size_t log_escape(char *out, size_t out_bytes, const char *text)
{
    size_t used = 0;

    for (; *text && used + sizeof("\\x00...") <= out_bytes; text++) {
        unsigned char c = (unsigned char)*text;

        if (c < ' ' || c == 0x7f)
            used += (size_t)snprintf(out + used, out_bytes - used, "\\x%02x", c);
        else
            out[used++] = *text;
    }
    return used + (size_t)snprintf(out + used, out_bytes - used, "%s", *text ? "..." : "");
}

static bool write_line(const char *path, const char *text)
{
    char line[LINE_BYTES];
    size_t used = (size_t)snprintf(line, sizeof(line), "liftblas[%d]: ", getpid());

    used += log_escape(line + used, sizeof(line) - used, text);
    line[used++] = '\n';
    return log_append(path, line, used);
}

static void emit(enum log_level level, const char *format, va_list arguments)
{
    int saved_errno = errno;
    char text[LINE_BYTES];
    /* glibc answers "C" with a static object: no allocation, no lock. */
    locale_t locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL));

    vsnprintf(text, sizeof(text), format, arguments);
    if (!write_line(log_path, text) && !log_is_stream(log_path)) {
        const char *cause = strerror(errno);

        if (level == LOG_WARN)
            write_line(LOG_STDERR, text);
        if (!atomic_exchange(&file_failed, true)) {
            snprintf(text, sizeof(text), "cannot write to log_file %s: %s", log_path, cause);
            write_line(LOG_STDERR, text);
        }
    }
    uselocale(locale);
    errno = saved_errno;
}

void log_warn(const char *format, ...)
{
    static const char last[] =
        "no more warnings after these " TEXT_OF(LOG_WARNINGS_MAX) "; log = trace shows all";
    va_list arguments;

    if (log_level == LOG_OFF)
        return;

    long long earlier = log_tracing() ? 0 : atomic_fetch_add(&warnings, 1);
    va_start(arguments, format);
    if (earlier <= LOG_WARNINGS_MAX)
        emit(LOG_WARN, earlier < LOG_WARNINGS_MAX ? format : last, arguments);
    va_end(arguments);
}

void log_trace(const char *format, ...)
{
    va_list arguments;

    if (!log_tracing())
        return;
    va_start(arguments, format);
    emit(LOG_TRACE, format, arguments);
    va_end(arguments);
}
