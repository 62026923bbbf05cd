/* The small text files of /proc and /sys. One that cannot be read counts as empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* As much of the file `name` in `folder` as fits. */
void sysfile_read(const char *folder, const char *name, char *text, size_t size);

/* The number after `key` on the first line that starts with it, or `otherwise`. */
int64_t sysfile_field(const char *text, const char *key, int base, int64_t otherwise);

/* The number that a file starts with, or `otherwise`. */
int64_t sysfile_number(const char *folder, const char *name, int64_t otherwise);

/* Visits the folder of this process's cgroup, then each one above it. `controller` names a version
 * 1 hierarchy, and "" is version 2. Every path starts with `root`, which is "" except in tests. */
void sysfile_walk_cgroups(const char *root, const char *controller,
                          void (*visit)(const char *folder, void *context), void *context);
