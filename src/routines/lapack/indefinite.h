/* Symmetric and Hermitian matrices that need not be definite. */
#pragma once

#include "routines/lapack/ldl.h"

/* The factors that the caller gives in `a` and `ipiv`, on the device. Gives STATUS_INFO if D is
 * singular. */
struct ldl indefinite_upload_factors(struct job *job, const struct args *in);

/* Gives an example's factors their pivots. */
void indefinite_example(const struct call *call);
