/* A call as the cost model sees it, whatever its interface and layout. */
#pragma once

#include "routines/routine.h"

/* Forms of one routine that run at different speeds. These are bits. */
enum {
    WORKLOAD_TURNED =
        1, /* the square operand on the right, a transposed first factor, a wide matrix */
    WORKLOAD_VECTORS = 2, /* eigenvectors, singular vectors, or many right sides */
    WORKLOAD_FORMS = 4
};

/* Kernels work in tiles, so a thin dimension costs as if it were this much longer. */
enum { WORKLOAD_PADDING = 16 };

struct workload {
    enum routine_id routine; /* or one that does the same work, such as syev for heev */
    int form;
    enum type type;
    bool overlapped; /* copies and computation run side by side, as in Level 3 */
    double m, n, k;  /* in column-major order; k counts terms, reflectors or right sides, if any */
    double depth;    /* the work goes with m n depth */
    const struct cost *cost;
};

/* `call` is as `family` decoded it, and must outlive the result. */
struct workload workload_of(const struct family *family, const struct args *in,
                            const struct call *call);

static inline double workload_volume(const struct workload *work, double padding)
{
    return (work->m + padding) * (work->n + padding) * (work->depth + padding);
}
