/* What a call involves, as counts. The cost model turns them into times. */
#pragma once

#include "base/matrix.h"

/* Kinds of work that run at speeds of their own, with their names in a profile. */
#define PHASE_KINDS(X)                                                                             \
    X(PRODUCT, "product") /* general or symmetric; cols is the longer side */                      \
    X(RANK_K, "rank-k")                                                                            \
    X(RANK_2K, "rank-2k")                                                                          \
    X(GEMMT, "gemmt")                                                                              \
    X(TRMM, "trmm")                                                                                \
    X(TRSM, "trsm")                                                                                \
    X(GEMV, "gemv") /* and trmv; cols is the longer side */                                        \
    X(SYMV, "symv")                                                                                \
    X(TRSV, "trsv")                                                                                \
    X(LU, "lu")                                                                                    \
    X(CHOLESKY, "cholesky")                                                                        \
    X(PIVOTED_CHOLESKY, "pivoted-cholesky")                                                        \
    X(LDL, "ldl")                                                                                  \
    X(SOLVE, "solve")         /* with a triangle, within LAPACK */                                 \
    X(SOLVE_LU, "solve-lu")   /* with two, after swapping rows */                                  \
    X(SOLVE_LDL, "solve-ldl") /* by Level 2 steps */                                               \
    X(SOLVE_SVD, "solve-svd")                                                                      \
    X(INVERT, "invert") /* a triangle, or its product with itself */                               \
    X(INVERT_LU, "invert-lu")                                                                      \
    X(INVERT_LDL, "invert-ldl")                                                                    \
    X(NORM, "norm") /* steps is the longer side */                                                 \
    X(CONDITION_LDL, "condition-ldl")                                                              \
    X(CONDITION, "condition")                                                                      \
    X(QR, "qr")                                                                                    \
    X(LQ, "lq") /* of a wide matrix, with the extents of its transpose */                          \
    X(PIVOTED_QR, "pivoted-qr")                                                                    \
    X(GRAM, "gram") /* from which the card finds those pivots */                                   \
    X(FORM_Q, "form-q")                                                                            \
    X(APPLY_Q, "apply-q")                                                                          \
    X(LINPACK_QR, "linpack-qr")   /* R's own, by Level 1 calls */                                  \
    X(LINPACK_Q, "linpack-q")     /* the same for a product with Q */                              \
    X(REDUCE_PAIR, "reduce-pair") /* of a generalized eigenproblem */                              \
    X(TRIDIAGONAL, "tridiagonal")                                                                  \
    X(SYMMETRIC_VECTORS, "symmetric-vectors") /* by divide and conquer */                          \
    X(SELECTED_VECTORS, "selected-vectors")   /* one by one, by MRRR */                            \
    X(BIDIAGONAL, "bidiagonal")                                                                    \
    X(SINGULAR_VECTORS, "singular-vectors")                                                        \
    X(ROTATIONS, "rotations") /* what QR iteration adds to the CPU's vectors */                    \
    X(HESSENBERG, "hessenberg")                                                                    \
    X(SYLVESTER, "sylvester")                                                                      \
    X(SCHUR, "schur")                                                                              \
    X(SCHUR_VECTORS, "schur-vectors")                                                              \
    X(QZ, "qz")

#define X(kind, name) PHASE_##kind,
enum phase_kind { PHASE_KINDS(X) PHASE_COUNT };
#undef X

/* Work on a rows x cols matrix, whose columns can be shared among threads. `steps` is the third
 * extent: the terms of a sum, or the pivots, reflectors or rows of a triangle, taken in turn. */
struct phase {
    enum phase_kind kind;
    double fmas, rows, cols, steps;
};

struct cost {
    enum type type;
    double flops, bytes_up, bytes_down;
    double bytes_kept; /* of those that go up, what a job takes from kept matrices */
    int phase_count;
    struct phase phases[6];
};

/* Adds a phase of `fmas` multiply-adds. One for which there is no room lengthens the last. */
static inline void cost_add(struct cost *cost, enum phase_kind kind, double fmas, int64_t rows,
                            int64_t cols, int64_t steps)
{
    if (fmas <= 0)
        return;
    cost->flops += fmas * type_fma_flops(cost->type);
    if (cost->phase_count == COUNT_OF(cost->phases))
        cost->phases[cost->phase_count - 1].fmas += fmas;
    else
        cost->phases[cost->phase_count++] =
            (struct phase){kind, fmas, (double)rows, (double)cols, (double)steps};
}

/* The same for work that only the card does, which is no part of the call's operations. */
static inline void cost_add_detour(struct cost *cost, enum phase_kind kind, double fmas,
                                   int64_t rows, int64_t cols, int64_t steps)
{
    double flops = cost->flops;

    cost_add(cost, kind, fmas, rows, cols, steps);
    cost->flops = flops;
}

/* Adds a phase of share n^3 multiply-adds on a matrix of order n. */
static inline void cost_add_square(struct cost *cost, enum phase_kind kind, double share, int64_t n)
{
    cost_add(cost, kind, share * (double)n * (double)n * (double)n, n, n, n);
}
