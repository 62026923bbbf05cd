#include "routines/level3/level3.h"
#include "routines/routine.h"

static enum blas_op op_of(enum routine_id routine)
{
    static const uint8_t ops[ROUTINE_COUNT] = {
        [ROUTINE_GEMM] = BLAS_GEMM, [ROUTINE_GEMMT] = BLAS_GEMMT, [ROUTINE_GEMMTR] = BLAS_GEMMT,
        [ROUTINE_SYMM] = BLAS_SYMM, [ROUTINE_HEMM] = BLAS_HEMM,   [ROUTINE_SYRK] = BLAS_SYRK,
        [ROUTINE_HERK] = BLAS_HERK, [ROUTINE_SYR2K] = BLAS_SYR2K, [ROUTINE_HER2K] = BLAS_HER2K,
        [ROUTINE_TRMM] = BLAS_TRMM, [ROUTINE_TRSM] = BLAS_TRSM,
    };

    return ops[routine];
}

/* The position of the first invalid flag or dimension, or 0. Every routine has them in this order.
 */
static int first_invalid_option(const struct args *in, enum blas_op op)
{
    static const enum arg_name dimensions[] = {ARG_M, ARG_N, ARG_K};
    const char *operations = "NTC";

    if (type_is_complex(in->type) && blas_is_rank_update(op))
        operations = blas_is_hermitian(op) ? "NC" : "NT";

    const struct {
        enum arg_name name;
        const char *letters;
    } flags[] = {{ARG_SIDE, "LR"},
                 {ARG_UPLO, "UL"},
                 {ARG_TRANSA, operations},
                 {ARG_TRANSB, operations},
                 {ARG_DIAG, "NU"}};
    for (int i = 0; i < COUNT_OF(flags); i++) {
        if (!arg_flag_in(in, flags[i].name, flags[i].letters))
            return in->position[flags[i].name];
    }
    for (int i = 0; i < COUNT_OF(dimensions); i++) {
        if (arg_int_or(in, dimensions[i], 0) < 0)
            return in->position[dimensions[i]];
    }
    return 0;
}

/* gemm, gemmt, and the rank-k and rank-2k updates. */
static void decode_product(const struct args *in, struct blas *call)
{
    int64_t n = arg_int(in, ARG_N), k = arg_int(in, ARG_K);
    int64_t m = arg_int_or(in, ARG_M, n);
    char transa = arg_flag(in, ARG_TRANSA);

    call->a = arg_matrix_op(in, ARG_A, transa, m, k);
    if (arg_has(in, ARG_TRANSB))
        call->b = arg_matrix_op(in, ARG_B, arg_flag(in, ARG_TRANSB), k, n);
    else if (arg_has(in, ARG_B))
        call->b = arg_matrix_op(in, ARG_B, transa, n, k);
    call->c = arg_matrix(in, ARG_C, m, n);
    if (arg_has(in, ARG_UPLO))
        call->c.shape = arg_shape(in);
}

/* symm, hemm, trmm and trsm. */
static void decode_sided(const struct args *in, struct blas *call)
{
    int64_t m = arg_int(in, ARG_M), n = arg_int(in, ARG_N);
    bool right = arg_flag(in, ARG_SIDE) == 'R';

    call->a = matrix_shaped(arg_matrix(in, ARG_A, right ? n : m, right ? n : m), arg_shape(in));
    if (blas_is_triangular(call->op)) {
        char op = arg_flag(in, ARG_TRANSA);

        if (op != 'N')
            call->a = op == 'C' ? matrix_adjoint(call->a) : matrix_transpose(call->a);
        call->unit_diagonal = arg_flag(in, ARG_DIAG) == 'U';
        call->c = arg_matrix(in, ARG_B, m, n);
    } else {
        call->b = arg_matrix(in, ARG_B, m, n);
        call->c = arg_matrix(in, ARG_C, m, n);
    }
    if (right) { /* the transpose of c = b a is c' = a' b' */
        call->a = matrix_transpose(call->a);
        call->b = matrix_transpose(call->b);
        call->c = matrix_transpose(call->c);
    }
}

static void count(const struct blas *call, struct cost *cost)
{
    static const uint8_t kinds[BLAS_OP_COUNT] = {
        [BLAS_GEMM] = PHASE_GEMM,    [BLAS_GEMMT] = PHASE_RANK_K, [BLAS_SYMM] = PHASE_SYMM,
        [BLAS_HEMM] = PHASE_SYMM,    [BLAS_SYRK] = PHASE_RANK_K,  [BLAS_HERK] = PHASE_RANK_K,
        [BLAS_SYR2K] = PHASE_RANK_K, [BLAS_HER2K] = PHASE_RANK_K, [BLAS_TRMM] = PHASE_TRMM,
        [BLAS_TRSM] = PHASE_TRSM,
    };
    double c_bytes = matrix_bytes(call->c);

    cost_start(cost,
               matrix_bytes(call->a) + matrix_bytes(call->b) + (blas_reads_c(call) ? c_bytes : 0),
               c_bytes);
    cost_add(cost, kinds[call->op], call->a.type, blas_flops(call) / type_fma_flops(call->c.type));
}

int level3_read(const struct args *in, struct blas *call)
{
    enum blas_op op = op_of(in->routine);
    enum type real = type_real(in->type);
    int invalid = first_invalid_option(in, op);

    if (invalid)
        return invalid;
    *call = (struct blas){.op = op, .b = matrix_make(in->type, 0, 0, 0, 1)};
    if (arg_has(in, ARG_SIDE))
        decode_sided(in, call);
    else
        decode_product(in, call);
    if (!matrix_valid(call->a))
        return in->position[ARG_LDA];
    if (!matrix_valid(call->b))
        return in->position[ARG_LDB];
    if (!matrix_valid(call->c))
        return in->position[blas_is_triangular(op) ? ARG_LDB : ARG_LDC];

    call->alpha = arg_scalar(in, ARG_ALPHA, op == BLAS_HERK ? real : in->type);
    if (arg_has(in, ARG_BETA))
        call->beta =
            arg_scalar(in, ARG_BETA, op == BLAS_HERK || op == BLAS_HER2K ? real : in->type);
    return 0;
}

static enum status level3_decode(const struct args *in, struct call *out)
{
    struct blas *call = &out->blas;

    if (level3_read(in, call))
        return STATUS_INVALID;
    if (matrix_is_empty(call->c) || matrix_is_empty(call->a) || scalar_is_zero(call->alpha))
        return STATUS_EMPTY;
    count(call, &out->cost);
    return STATUS_OK;
}

const struct family level3_family = {.decode = level3_decode};
