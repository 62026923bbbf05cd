/* NumPy's linalg asks for huge pages for its arrays, but not for the blocks from malloc into which
 * it copies them. Faulting those in, a small page at a time, takes longer than the copy. */
#pragma once

#include <stdint.h>

/* This thread is about to write these bytes. If such writes have begun to fill a block that malloc
 * has mapped by itself, and that has at most `most_bytes`, asks for huge pages for the block. */
void filling_note(char *to, int64_t bytes, int64_t most_bytes);
