/* Paths that keep their meaning when the program changes directory. */
#pragma once

#include <stdbool.h>

/* From now on, relative paths start at the present working directory. Not thread-safe. */
void path_pin_directory(void);

/* Writes `text` as an absolute path of less than PATH_MAX bytes, with a leading ~/ expanded.
 * Returns false if it is empty or too long. If the working directory is gone, it stays relative. */
bool path_resolve(const char *text, char *path);
