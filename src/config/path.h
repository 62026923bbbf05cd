/* Paths that keep their meaning when the program changes directory. */
#pragma once

#include <stdbool.h>

/* From now on, relative paths start at the present working directory. Not thread-safe. */
void path_pin_directory(void);

/* Writes `text` as an absolute path of less than PATH_MAX bytes, with a leading ~/ expanded.
 * Returns false if it is empty or too long. If the working directory is gone, it stays relative. */
bool path_resolve(const char *text, char *path);

/* Writes the path of liftblas's `file` in the folder that an XDG variable names, or else in the
 * home folder's `in_home`, such as "/.cache". Returns false if there is neither, or it is too long.
 */
bool path_in_xdg(const char *variable, const char *in_home, const char *file, char *path);
