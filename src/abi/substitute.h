/* Level 3 calls that liftblas itself makes to a CPU library: the rest of a call that the GPU left
 * half done, and the whole of a call that the library cannot take as it is. */
#pragma once

#include "abi/binding.h"

/* Has the binding's library run any Level 3 call of the binding's type. */
void substitute_run(const struct binding *binding, const struct blas *call);

/* Does what the routine would have done, for a binding that has a `server`. An invalid argument
 * goes to xerbla, which may not return. */
void substitute_serve(const struct binding *binding, const struct args *in, bool layout_valid);
