/* The page faults of host memory that is written for the first time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the page of this address has yet to be faulted in. */
bool filling_is_untouched(const char *address);

/* Faults in the pages of this range, as a write would. No byte changes. */
void filling_touch(char *begin, const char *end);

/* This thread is about to write these bytes. If such writes have begun to fill a block that malloc
 * has mapped by itself, and that has at most `most_bytes`, asks for huge pages for the block. Up to
 * `threads` threads then fault them in ahead of the writes.
 *
 * NumPy asks for huge pages for its arrays, but not for the blocks into which linalg copies them.
 */
void filling_note(char *to, int64_t bytes, int64_t most_bytes, int threads);

/* Has malloc reuse freed blocks of up to 31 MiB, where it would hand them back to the kernel and
 * fault in new ones. Does nothing after the first time, or if the program has tuned malloc. */
void filling_reuse_freed_blocks(void);
