/* The one sink for messages. Safe from any thread and after a fork; takes no lock, keeps errno,
 * and writes each message as one whole line that starts with "liftblas[PID]: ". Control characters
 * in a message are escaped, so that a user's text cannot forge a line. */
#pragma once

#include <stdbool.h>

enum log_level { LOG_OFF, LOG_WARN, LOG_TRACE };

/* Called once, before other threads log. An empty path means stderr. The file is not created until
 * there is something to write, and `path` must outlive the process's last message. */
void log_configure(enum log_level level, const char *path);

bool log_tracing(void);
void log_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_trace(const char *format, ...) __attribute__((format(printf, 1, 2)));
