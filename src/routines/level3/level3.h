/* Reading and planning a Level 3 call, and cutting it into calls for the CPU. All are pure. */
#pragma once

#include "pipeline/plan.h"
#include "routines/args.h"

/* Fills in `call` and returns 0, or returns the number that xerbla is given for the arguments. */
int level3_read(const struct args *in, struct blas *call);

struct level3_options {
    int64_t tile;   /* upper bound on a block's edge, or 0 */
    bool split_all; /* a lane with tensor_flops uses them even for the smallest gemm */
};

/* Whether a call is in single precision, and its sums are not too long for the BF16 split. */
bool level3_may_split(const struct blas *call);

/* Whether such a call is bound by the card's arithmetic, and has sums long enough for
 * the BF16 split to be the more accurate way. */
bool level3_gains_from_split(const struct blas *call, double flops, double link_bytes_s);

/* Fills in an empty plan whose lanes have their traits. False if some lane has too little memory
 * for even the smallest blocks. */
bool level3_plan(const struct blas *call, struct level3_options options, struct plan *plan);

/* Gives `sink` the calls that compute every part of the result that a lane has not written. */
void level3_finish(const struct blas *call, const struct lane *lane, struct progress written,
                   const struct blas_sink *sink);

/* Gives `sink` the gemms that compute a gemmt. They neither read nor write the other triangle. */
void level3_gemmt_by_gemm(const struct blas *call, const struct blas_sink *sink);
