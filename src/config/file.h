/* Finding and reading the config file. Knows nothing of its keys. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define CONFIG_VARIABLE "LIFTBLAS_CONFIG"

struct config_file {
    char path[PATH_MAX];  /* absolute; empty if there is no file */
    const char *variable; /* that named the file, or NULL */
    bool local;           /* came across in the working directory, so anyone may have written it */
};

void file_find(struct config_file *file);

/* Returns the text, for the caller to free, or NULL with a static string in *cause. Never blocks.
 */
char *file_read(const char *path, const char **cause);
