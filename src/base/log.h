/* The one sink for messages. Safe from any thread and after a fork; takes no lock, keeps errno,
 * and writes each message as one whole line that starts with "liftblas[PID]: ". Control characters
 * in a message are escaped, so that a user's text cannot forge a line. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* These paths stand for the process's own descriptors 1 and 2. */
#define LOG_STDOUT "/dev/stdout"
#define LOG_STDERR "/dev/stderr"

/* Warnings that a process prints, unless it is tracing. */
#define LOG_WARNINGS_MAX 20

enum log_level { LOG_OFF, LOG_WARN, LOG_TRACE };

/* Called once, before other threads log. An empty path means stderr. The file is not created until
 * there is something to write, and `path` must outlive the process's last message. */
void log_configure(enum log_level level, const char *path);

bool log_tracing(void);
void log_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline bool log_is_stream(const char *path)
{
    return !strcmp(path, LOG_STDOUT) || !strcmp(path, LOG_STDERR);
}

/* Appends text as it is, in one write that raises no signal. Sets errno, which tells the cause of a
 * false result. */
bool log_append(const char *path, const char *text, size_t bytes);

/* Copies text with control characters as \xNN, ending in "..." if it does not fit. `out_bytes` is
 * at least 8. Returns the length. */
size_t log_escape(char *out, size_t out_bytes, const char *text);
