/* Writing a file of the cache. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Makes the folders of an absolute path, and replaces the file with what `print` writes. A reader
 * finds the old text or the new one, whenever it looks and whatever fails. False, with errno set,
 * if it was not replaced. */
bool store_file(const char *path, void (*print)(const void *context, FILE *out),
                const void *context);
