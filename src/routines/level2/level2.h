/* A Level 2 call is described as the Level 3 call whose b and c have one column: gemv as gemm, trsv
 * as trsm. A vector with an increment other than 1 is a transposed view that has the increment as
 * its leading dimension, so that may be negative. */
#pragma once

#include "routines/args.h"

/* Fills in `call` and returns 0, or returns the number that xerbla is given for the arguments. */
int level2_read(const struct args *in, struct blas *call);

/* Gives `sink` the Level 3 call on contiguous copies of the vectors, and writes the result back.
 * False, with nothing written, if there is no memory for the copies. */
bool level2_by_level3(const struct blas *call, bool row_major, const struct blas_sink *sink);
