/* What a process tells `liftblas doctor PROGRAM`. It appends lines to the file that the variable
 * names, and does nothing if that is unset. Paths are escaped as in the log.
 *
 *     program PATH
 *     object PATH             each that is loaded, at the start and again at exit
 *     bound NAME BITS PATH    BITS is 0 if the width is unknown */
#pragma once

#define WITNESS_VARIABLE "LIFTBLAS_WITNESS"

void witness_objects(void);
void witness_binding(const char *name, const void *target, int int_bytes);
