#include "routines/level3/job.h"
#include "routines/level3/level3.h"
#include "routines/method.h"
#include "routines/verify/result.h"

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
        [BLAS_GEMMT] = PHASE_GEMMT,   [BLAS_SYRK] = PHASE_RANK_K,   [BLAS_HERK] = PHASE_RANK_K,
        [BLAS_SYR2K] = PHASE_RANK_2K, [BLAS_HER2K] = PHASE_RANK_2K, [BLAS_TRMM] = PHASE_TRMM,
        [BLAS_TRSM] = PHASE_TRSM,
    };
    enum phase_kind kind = kinds[call->op]; /* the others are PHASE_PRODUCT */
    bool turns = kind == PHASE_PRODUCT && call->c.rows > call->c.cols;
    struct matrix c = turns ? matrix_transpose(call->c) : call->c;

    cost_add(cost, kind, blas_flops(call) / type_fma_flops(c.type), c.rows, c.cols, call->a.cols);
}

int level3_read(const struct args *in, struct blas *call)
{
    enum blas_op op = op_of(in->routine);
    enum type real = type_real(in->type);
    int invalid = args_first_invalid(in);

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
    out->operands[OPERAND_A].read = call->a;
    out->operands[OPERAND_B].read = call->b;
    out->operands[OPERAND_C] =
        (struct operand){blas_reads_c(call) ? call->c : (struct matrix){0}, call->c};
    out->device_bytes = (double)(matrix_packed_bytes(call->a) + matrix_packed_bytes(call->b) +
                                 matrix_packed_bytes(call->c));
    count(call, &out->cost);
    return STATUS_OK;
}

const struct routine level3_routine = {level3_decode,
                                       {&plan_method, &resident_method, &job_method},
                                       level3_run,
                                       .check = result_level3_holds};

/* The CPU is at its best in gemm. */
const struct routine gemm_routine = {level3_decode,
                                     {&plan_method, &resident_method, &job_method},
                                     level3_run,
                                     .check = result_level3_holds,
                                     .small_order = 145};
