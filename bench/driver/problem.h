/* One benchmark case: a routine, its arguments and its operands. Any failure ends the program. */
#pragma once

#include <stddef.h>

#include "base/matrix.h"

enum { A, B, C, W, OPERAND_COUNT }; /* W: pivots, reflectors' scales, eigen- or singular values */

/* What an operand holds before the call. */
enum content {
    CONTENT_NONE,
    CONTENT_RANDOM,   /* uniform in (-1, 1), with a real diagonal */
    CONTENT_DOMINANT, /* the identity plus noise: well conditioned, and so are its triangles */
    CONTENT_ROTATED,  /* the same with its rows rotated, so that LU has to pivot */
    CONTENT_IDENTITY,
    CONTENT_PIVOTS,
    CONTENT_TAU, /* what makes the columns of A reflectors */
};

struct operand {
    struct matrix view;   /* transposed in a row-major call; empty if the routine has no such one */
    struct matrix before; /* the same, as the call found it */
    enum content content;
    bool written;
    bool scratch; /* written, but with nothing that the caller wants */
    enum shape shape_read, shape_written;
};

struct problem {
    const struct routine *routine; /* NULL for one that generic.h serves */
    char name[16];                 /* with the type's letter */
    enum type type;
    bool resident; /* cuBLAS or cuSOLVER, on operands that are already on the GPU */
    char side, uplo, transa, transb, diag, jobz;
    char cblas; /* R or C for the layout; 0 for Fortran */
    int m, n, k, nrhs, pad, fresh;
    double alpha, beta;
    int reps;
    double enough_ms, once_ms;
    struct operand operand[OPERAND_COUNT];
};

struct routine {
    const char *name, *types;
    const char *arguments; /* in Fortran's order; call.c explains the words */
    void (*describe)(struct problem *);
    double (*check)(const struct problem *); /* the relative residual */
};

/* Each table ends in an entry with no name. */
extern const struct routine level3_routines[], lapack_routines[];

/* Reads `dgemm:n=4096,transa=T` and describes the operands, which have no memory yet. */
struct problem problem_parse(const char *text, bool resident);
bool problem_is_lapack(const struct problem *p);

/* For `describe`: declares an operand, and says that the call writes it. */
struct operand *problem_operand(struct problem *p, int index, int rows, int cols,
                                enum content content, enum shape shape);
void problem_output(struct operand *operand, enum shape shape);

static inline enum shape problem_triangle(const struct problem *p)
{
    return p->uplo == 'U' ? SHAPE_UPPER : SHAPE_LOWER;
}

/* The order of the square operand of a routine that has a side. */
static inline int problem_order(const struct problem *p)
{
    return p->side == 'L' ? p->m : p->n;
}

/* herk, heev and their kin. */
static inline bool problem_is_hermitian(const struct problem *p)
{
    return p->routine->name[0] == 'h';
}

/* Memory that only grows, so that one process faults each page in once. */
struct buffer {
    void *data;
    size_t bytes;
};

void *buffer_reserve(struct buffer *buffer, size_t bytes);
