/* For the report: puts a stopwatch in each place where an object keeps the address of a BLAS or
 * LAPACK routine that does not lead to liftblas. A BLAS or LAPACK library is left as it is, so only
 * the routines that the program itself calls are timed, and they run at full speed inside. */
#pragma once

/* For the object whose code holds this address, or for all if it is NULL. They must have been
 * relocated. Keeps errno. */
void imports_time(const void *address);
