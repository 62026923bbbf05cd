#include "base/blas.h"

const char *blas_name(enum blas_op op)
{
    static const char names[BLAS_OP_COUNT][6] = {
        [BLAS_GEMM] = "gemm",   [BLAS_GEMMT] = "gemmt", [BLAS_SYMM] = "symm",
        [BLAS_HEMM] = "hemm",   [BLAS_SYRK] = "syrk",   [BLAS_HERK] = "herk",
        [BLAS_SYR2K] = "syr2k", [BLAS_HER2K] = "her2k", [BLAS_TRMM] = "trmm",
        [BLAS_TRSM] = "trsm",
    };

    return names[op];
}

double blas_flops(const struct blas *call)
{
    double fmas = blas_is_triangular(call->op) ? matrix_elements(call->a) * (double)call->c.cols
                                               : matrix_elements(call->c) * (double)call->a.cols;

    return fmas * type_fma_flops(call->c.type) * (blas_is_rank_2k(call->op) ? 2 : 1);
}

double blas_bytes(const struct blas *call)
{
    return matrix_bytes(call->a) + matrix_bytes(call->b) + matrix_bytes(call->c);
}

struct blas blas_transpose(const struct blas *call)
{
    struct blas t = *call;

    t.c = matrix_transpose(call->c);
    if (call->op == BLAS_GEMM || call->op == BLAS_GEMMT) {
        t.a = matrix_transpose(call->b);
        t.b = matrix_transpose(call->a);
    } else if (call->op == BLAS_HERK || call->op == BLAS_HER2K) {
        /* The transpose of a Hermitian matrix is its conjugate. */
        t.a.conj = !call->a.conj;
        t.b.conj = !call->b.conj;
        t.alpha = scalar_conj(call->alpha);
    } else if (blas_is_symm(call->op) || blas_is_triangular(call->op)) {
        t.a = matrix_transpose(call->a);
    }
    return t;
}

struct blas_flat blas_flatten(const struct blas *call)
{
    struct blas plain = call->c.trans ? blas_transpose(call) : *call;
    struct blas_flat flat = {
        .side = call->c.trans ? 'R' : 'L',
        .transa = matrix_trans_letter(plain.a),
        .transb = matrix_trans_letter(plain.b),
        .diag = call->unit_diagonal ? 'U' : 'N',
        .m = plain.c.rows,
        .n = plain.c.cols,
        .k = plain.a.cols,
        .a = matrix_storage(plain.a),
        .b = matrix_storage(blas_is_triangular(call->op) && !plain.b.data ? plain.c : plain.b),
        .c = plain.c,
    };
    bool shaped_a = blas_is_symm(call->op) || blas_is_triangular(call->op);

    flat.uplo = (shaped_a ? flat.a : flat.c).shape == SHAPE_UPPER ? 'U' : 'L';
    scalar_store(plain.c.type, plain.alpha, &flat.alpha);
    scalar_store(plain.c.type, plain.beta, &flat.beta);
    return flat;
}
