/* The arithmetic of one block of a Level 3 result, as smaller Level 3 calls. The planners and the
 * CPU's finishing of a failed call share these. */
#pragma once

#include "base/blas.h"

/* A block of c, and the part of the inner dimension that is summed into it. */
struct block {
    struct range rows, cols, inner;
};

/* The factors of a product's block: one on each side, or two for a rank-2k update. For symm the
 * block lies wholly on or wholly off a's diagonal. Returns how many there are on each side. */
int product_factors(const struct blas *call, struct block block, struct matrix left[2],
                    struct matrix right[2]);

/* c(rows, cols) = beta c(rows, cols) + the terms of `inner`, within c's shape. beta applies if
 * `inner` starts at zero. For every routine but trmm and trsm. */
void product_block(const struct blas *call, struct block block, const struct blas_sink *sink);

/* The same as one gemm for each term, which overwrites the whole rectangle. Not for a block on
 * symm's diagonal. */
void product_gemms(const struct blas *call, struct block block, const struct blas_sink *sink);

/* Whether trmm or trsm can work in place from the first row down, or else from the last up. */
bool triangular_goes_down(const struct blas *call);

/* The two steps for c(rows, cols). In trsm the update comes first, and reads finished rows. In trmm
 * it comes last, and reads rows that are still as the caller passed them. The update is a gemm, and
 * its inner dimension may be empty. */
void triangular_steps(const struct blas *call, struct range rows, struct range cols,
                      struct blas *diagonal, struct blas *update);

void triangular_block(const struct blas *call, struct range rows, struct range cols,
                      const struct blas_sink *sink);
