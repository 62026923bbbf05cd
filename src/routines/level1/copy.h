/* BLAS's copy. NumPy changes a matrix's order with one strided call for each row, on one core, and
 * that can take longer than the GPU does for the rest. So the copy threads share such calls. */
#pragma once

#include "model/model.h"
#include "routines/args.h"

/* A shorter call is forwarded unseen. */
int64_t level1_least_count(enum type type);

/* Returns whether the copy is done. If not, the CPU library must get the call, and
 * level1_note_forwarded must follow if that returns. */
bool level1_copy_shared(const struct args *in, const struct cpu_library *library);
void level1_note_forwarded(void);

/* Stands in for a library that lacks the routine. */
void level1_copy(const struct args *in);
