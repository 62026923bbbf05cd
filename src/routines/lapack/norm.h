/* The 1-norm and the infinity norm of a matrix on the device. */
#pragma once

#include "pipeline/job.h"

/* The largest sum of moduli in a row for 'I', and otherwise in a column, whatever m's shape. Gives
 * STATUS_RANGE if it is zero, or unsafe to square. `diagonal` is added to each sum. */
double norm_of(struct job *job, char which, struct matrix m, double diagonal);
