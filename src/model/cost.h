/* What a call involves, as counts. The cost model turns them into times. */
#pragma once

#include "base/matrix.h"
#include "routine_list.h"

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

/* Forms of one routine that run at different speeds. These are bits. */
enum {
    WORKLOAD_TURNED =
        1, /* the square operand on the right, a transposed first factor, a wide matrix */
    WORKLOAD_VECTORS = 2, /* eigenvectors, singular vectors, or many right sides */
    WORKLOAD_FORMS = 4
};

/* Kernels work in tiles, so a thin dimension costs as if it were this much longer. */
enum { WORKLOAD_PADDING = 16 };

struct cost {
    enum routine_id routine; /* or one that does the same work */
    int form;
    enum type type;
    double m, n, k; /* in column-major order; k counts terms, reflectors or right sides, if any */
    double depth;   /* the work goes with m n depth */
    double flops, bytes_up, bytes_down;
    int phase_count;
    struct phase {
        enum phase_kind kind;
        double fmas;
    } phases[6];
};

static inline double workload_volume(const struct cost *work, double padding)
{
    return (work->m + padding) * (work->n + padding) * (work->depth + padding);
}

/* Adds a phase of `fmas` multiply-adds. */
static inline void cost_add(struct cost *cost, enum phase_kind kind, enum type type, double fmas)
{
    if (fmas <= 0)
        return;
    cost->flops += fmas * type_fma_flops(type);
    cost->phases[cost->phase_count++] = (struct phase){kind, fmas};
}
