/* One Level 3 call on views, free of any ABI. Right-hand and row-major forms are these same
 * formulas on transposed views. */
#pragma once

#include "base/matrix.h"

/* ' is the transpose, or the adjoint in the HE forms. */
enum blas_op {
    BLAS_GEMM,  /* c = alpha a b + beta c */
    BLAS_GEMMT, /* the same, on c's triangle */
    BLAS_SYMM,  /* the same, where a's triangle stands for all of a */
    BLAS_HEMM,
    BLAS_SYRK, /* c = alpha a a' + beta c, on c's triangle */
    BLAS_HERK,
    BLAS_SYR2K, /* c = alpha a b' + alpha' b a' + beta c, on c's triangle */
    BLAS_HER2K,
    BLAS_TRMM, /* c = alpha a c, with a's triangle; on a card, alpha a b if there is a b */
    BLAS_TRSM, /* c = alpha inverse(a) c */
    BLAS_OP_COUNT
};

/* An operand that the formula does not name is empty. */
struct blas {
    enum blas_op op;
    bool unit_diagonal;
    struct scalar alpha, beta;
    struct matrix a, b, c;
};

/* The same call in the terms of the column-major interface, for a library to run. The operands
 * are storage views. The in-place operand of trmm and trsm is both b and c. */
struct blas_flat {
    char side, uplo, transa, transb, diag;
    int64_t m, n, k;
    union element alpha, beta;
    struct matrix a, b, c;
};

static inline bool blas_is_triangular(enum blas_op op)
{
    return op == BLAS_TRMM || op == BLAS_TRSM;
}

static inline bool blas_is_symm(enum blas_op op)
{
    return op == BLAS_SYMM || op == BLAS_HEMM;
}

static inline bool blas_is_rank_k(enum blas_op op)
{
    return op == BLAS_SYRK || op == BLAS_HERK;
}

static inline bool blas_is_rank_2k(enum blas_op op)
{
    return op == BLAS_SYR2K || op == BLAS_HER2K;
}

static inline bool blas_is_rank_update(enum blas_op op)
{
    return blas_is_rank_k(op) || blas_is_rank_2k(op);
}

static inline bool blas_is_hermitian(enum blas_op op)
{
    return op == BLAS_HEMM || op == BLAS_HERK || op == BLAS_HER2K;
}

static inline bool blas_reads_c(const struct blas *call)
{
    return blas_is_triangular(call->op) || !scalar_is_zero(call->beta);
}

/* The ' of the formulas above. */
static inline struct matrix blas_prime(enum blas_op op, struct matrix m)
{
    return blas_is_hermitian(op) ? matrix_adjoint(m) : matrix_transpose(m);
}

/* The routine's name without its type letter. */
const char *blas_name(enum blas_op op);
double blas_flops(const struct blas *call);

/* Of all operands, each counted once. */
double blas_bytes(const struct blas *call);

/* The call that writes the transpose of c, which is the same memory. For symm, hemm, trmm and trsm
 * that has a on the right, which only blas_flatten can express. */
struct blas blas_transpose(const struct blas *call);

struct blas_flat blas_flatten(const struct blas *call);

/* Where a block algorithm sends its steps: to a plan for the GPU, or straight to the CPU. */
struct blas_sink {
    void (*put)(void *context, const struct blas *step);
    void *context;
};
