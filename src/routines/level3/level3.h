/* Reading and planning a Level 3 call, and cutting it into calls for the CPU. All are pure. */
#pragma once

#include "pipeline/plan.h"
#include "routines/args.h"

/* Fills in `call` and returns 0, or returns the number that xerbla is given for the arguments. */
int level3_read(const struct args *in, struct blas *call);

/* Fills in an empty plan whose schedules have their traits. False if some schedule has too little
 * memory for even the smallest blocks. `tile` is an upper bound on a block's edge, or 0. */
bool level3_plan(const struct blas *call, int64_t tile, struct plan *plan);

/* Gives `sink` the calls that compute every part of the result that a schedule has not written. */
void level3_finish(const struct blas *call, const struct schedule *schedule,
                   const struct blas_sink *sink);

/* Gives `sink` the gemms that compute a gemmt. They neither read nor write the other triangle. */
void level3_gemmt_by_gemm(const struct blas *call, const struct blas_sink *sink);
