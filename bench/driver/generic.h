/* Any routine in liftblas's tables, on the library's own example and under its own check. The
 * driver's tables add what this lacks: other operands, CBLAS, cuSOLVER and an independent check. */
#pragma once

#include <stdbool.h>

/* Takes a name such as dlauum, with a Fortran routine behind it. False if the tables lack it. */
bool generic_knows(const char *name);

bool generic_takes(const char *name, const char *key);

/* Starts the case `text`, whose keys are the names of its arguments. False if no library has the
 * routine. */
bool generic_prepare(const char *name, const char *text);

/* Sets the inputs anew, and makes the call. */
void generic_restore(void);
void generic_run(void);

/* Whether the latest call's result is right. */
bool generic_check(void);

double generic_link_bytes(void);
