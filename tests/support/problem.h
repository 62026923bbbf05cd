/* One Level 3 call as a program makes it, and the check of everything that it may do. */
#pragma once

#include <complex.h>

#include "base/type.h"
#include "support/buffer.h"

enum form { FORM_PRODUCT, FORM_SYMMETRIC, FORM_RANK_K, FORM_RANK_2K, FORM_MULTIPLY, FORM_SOLVE };

struct routine {
    const char *name;
    enum form form;
    bool hermitian;
    /* In Fortran's order: Side, Uplo, Transa, transb (V), Diag, sizes, alpha (x), beta (y), and
     * operands, each followed by its leading dimension. The in-place operand is c. */
    const char *arguments;
    void (*fortran[TYPE_COUNT])(void), (*cblas[TYPE_COUNT])(void); /* NULL: no such type */
};

extern const struct routine problem_routines[];
extern const int problem_routine_count;

enum interface { FORTRAN, FORTRAN_LOWER_CASE, CBLAS_COLUMNS, CBLAS_ROWS, INTERFACE_COUNT };
enum flag { SIDE, UPLO, TRANSA, TRANSB, DIAG, FLAG_COUNT };

enum layout {
    LAYOUT_APART,     /* an array for each operand, some of them padded */
    LAYOUT_SHARED,    /* a and b overlap, or are the same */
    LAYOUT_BLOCKS,    /* blocks of one array that touch, as LAPACK passes them */
    LAYOUT_FENCED,    /* each column begins or ends at a read-only page */
    LAYOUT_FAR_APART, /* fenced, and the last column lies past element 2^31; sizes from 3 */
};

/* As it lies in memory, so the transpose of a row-major operand. */
struct operand {
    char *data;
    int rows, cols, ld;
    char part; /* 'L', 'U', or 0 for all */
    struct buffer *buffer;
};

enum { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_COUNT };

struct problem {
    const struct routine *routine;
    enum type type;
    enum interface interface;
    enum layout layout;
    char flags[FLAG_COUNT]; /* in upper case */
    int m, n, k;
    double complex alpha, beta;
    int on_device[OPERAND_COUNT]; /* 0 for host memory, or 1 + a GPU's ordinal */

    /* Set by problem_lay_out. */
    struct operand operands[OPERAND_COUNT];
    struct buffer buffers[OPERAND_COUNT];
};

bool problem_takes(const struct problem *problem, char argument);

/* The letters that a flag may be; only its first if the routine does not take it. */
const char *problem_flag_values(const struct problem *problem, enum flag flag);

/* From a command line's "dgemm LUNNN 4 4 4 1": routine, flags, m, n, k, beta. The flags
 * "LUNNN+ac" also put a and c in GPU memory. Exits if the words are bad. */
struct problem problem_parse(int count, char **words);

/* Settles the sizes that the routine does not take, and makes random operands. Every element that
 * the routine must not use is NaN. */
void problem_lay_out(struct problem *problem);
void problem_release(struct problem *problem);

/* The rows of a column that belong to the operand's part. */
static inline int operand_begin(const struct operand *operand, int col)
{
    return operand->part == 'L' ? col : 0;
}

static inline int operand_end(const struct operand *operand, int col)
{
    return operand->part == 'U' ? col + 1 : operand->rows;
}

static inline char *operand_at(const struct operand *operand, enum type type, int row, int col)
{
    return operand->data + (row + (int64_t)col * operand->ld) * type_bytes(type);
}

/* Calls the BLAS with the fields as they are, valid or not. */
void problem_call(const struct problem *problem);

/* Lays out, calls and checks: the result against its error bound, and that nothing else changed.
 * Says on stderr what is wrong. Adds the result's bits to `digest`, unless that is NULL. */
bool problem_run(struct problem problem, uint64_t *digest);
