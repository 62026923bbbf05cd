/* A stopwatch is a function that stands in for a BLAS or LAPACK routine. It calls the routine with
 * the caller's arguments, whatever they are, and counts the call in the ledger. */
#pragma once

#define STOPWATCHES 4096
#define STOPWATCH_BYTES 16 /* of each one's code */
#define LAP_BYTES 96

/* So many words of the stack are passed on. LAPACK needs 36, but a Fortran library with a BLAS
 * linked into it has routines of its own, which may take far more. */
#define STOPWATCH_WORDS 256

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

/* The address to call in place of `target`, or 0 if there are no more. `name` is the one for the
 * report. If `target` leads to the dynamic linker, which binds lazily, then `slot` is where that
 * will store the routine's address; else it is NULL. */
uintptr_t stopwatch_for(uintptr_t target, uintptr_t *slot, const char *name, bool bypasses);

/* For stopwatch_entry.S, which keeps a lap on its stack during the call. `arguments` are those on
 * the stack. stopwatch_start gives the function to call, and how many words to pass on. */
struct lap;
struct lap_call {
    uintptr_t target;
    uint64_t words;
};

struct lap_call stopwatch_start(struct lap *lap, int index, uintptr_t arguments);
void stopwatch_stop(const struct lap *lap);
#endif
