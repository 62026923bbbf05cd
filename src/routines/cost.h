/* What a call involves, as counts. The cost model turns them into times. */
#pragma once

#include "base/matrix.h"

/* Kinds of work that a card runs at speeds of their own. */
enum phase_kind {
    PHASE_GEMM,
    PHASE_SYMM,
    PHASE_RANK_K, /* and gemmt */
    PHASE_TRMM,
    PHASE_TRSM,
    PHASE_LU,
    PHASE_CHOLESKY,
    PHASE_SOLVE, /* with a triangle, within LAPACK */
    PHASE_INVERT,
    PHASE_QR,
    PHASE_FORM_Q,
    PHASE_APPLY_Q,
    PHASE_TRIDIAGONAL,
    PHASE_SYMMETRIC_VECTORS,
    PHASE_REDUCE_PAIR, /* of a generalized eigenproblem */
    PHASE_BIDIAGONAL,
    PHASE_SINGULAR_VECTORS,
    PHASE_ROTATIONS, /* the CPU's QR iteration on vectors, in syev and gesvd */
    PHASE_SCHUR,
    PHASE_SCHUR_VECTORS,
    PHASE_CONDITION,
    PHASE_COUNT
};

struct cost {
    double flops, bytes_up, bytes_down;
    int phase_count;
    struct phase {
        enum phase_kind kind;
        double fmas;
    } phases[6];
};

static inline void cost_start(struct cost *cost, double bytes_up, double bytes_down)
{
    cost->flops = 0;
    cost->bytes_up = bytes_up;
    cost->bytes_down = bytes_down;
    cost->phase_count = 0;
}

/* Adds a phase of `fmas` multiply-adds. */
static inline void cost_add(struct cost *cost, enum phase_kind kind, enum type type, double fmas)
{
    if (fmas <= 0)
        return;
    cost->flops += fmas * type_fma_flops(type);
    cost->phases[cost->phase_count++] = (struct phase){kind, fmas};
}
