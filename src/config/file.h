/* Finding and reading the config files. Knows nothing of their keys. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define CONFIG_VARIABLE "LIFTBLAS_CONFIG"
#define NVBLAS_VARIABLE "NVBLAS_CONFIG_FILE"

enum { FILES_MAX = 4 };

struct config_file {
    char path[PATH_MAX]; /* absolute */
    bool local;          /* came across in the working directory, so anyone may have written it */
};

struct config_files {
    int count;
    struct config_file at[FILES_MAX]; /* the nearest first, and none twice */
};

/* A file that a variable names is listed even if it is missing. /dev/null ends the list. */
void file_find(struct config_files *files);

/* Writes the absolute path that the variable names. Returns false if it is unset or empty. */
bool file_named(const char *variable, char *path);

/* Returns the text, for the caller to free, or NULL with a static string in *cause. Never blocks.
 */
char *file_read(const char *path, const char **cause);
