/* cuBLAS's Level 3 routines: checked when they are called, and computed when their turn comes. */
#include <cublas_v2.h>
#include <stdatomic.h>
#include <string.h>

#include "base/arith.h"
#include "blas_emulation.h"
#include "standin.h"

enum routine { GEMM, SYMM, HEMM, SYRK, HERK, SYR2K, HER2K, TRMM, TRSM, ROUTINE_COUNT };

/* Fortran's arguments: Side, Uplo, Transa, transb (V), Diag, sizes, alpha (x), beta (y), and
 * operands, each of which is followed by its leading dimension. */
static const struct {
    const char *name, *arguments;
} routines[] = {
    [GEMM] = {"gemm", "TVmnkxabyc"},  [SYMM] = {"symm", "SUmnxabyc"},
    [HEMM] = {"hemm", "SUmnxabyc"},   [SYRK] = {"syrk", "UTnkxayc"},
    [HERK] = {"herk", "UTnkxayc"},    [SYR2K] = {"syr2k", "UTnkxabyc"},
    [HER2K] = {"her2k", "UTnkxabyc"}, [TRMM] = {"trmm", "SUTDmnxac"},
    [TRSM] = {"trsm", "SUTDmnxac"},
};

struct operand {
    const void *data;
    int ld, rows, cols;
};

struct call {
    enum routine routine;
    enum type type;
    cublasSideMode_t side;
    cublasFillMode_t uplo;
    cublasOperation_t transa, transb;
    cublasDiagType_t diag;
    int m, n, k;
    union element alpha, beta;
    struct operand a, b, c;
    void (*cpu)();
    struct emulated emulated;
};

static void scale_c(const struct call *call, struct scalar by)
{
    for (int64_t j = 0; j < call->n; j++) {
        for (int64_t i = 0; i < call->m; i++) {
            char *at = (char *)call->c.data + (i + j * call->c.ld) * type_bytes(call->type);
            struct scalar x = scalar_load(call->type, at);

            scalar_store(call->type,
                         (struct scalar){by.re * x.re - by.im * x.im, by.re * x.im + by.im * x.re},
                         at);
        }
    }
}

static void run(void *closure)
{
    static const char letters[] = "SUTVDmnkxyabc";
    struct call *call = closure;
    const void *values[] = {
        &"LR"[call->side], &"LU"[call->uplo], &"NTC"[call->transa], &"NTC"[call->transb],
        &"NU"[call->diag], &call -> m,        &call -> n,           &call -> k,
        &call -> alpha,    &call -> beta,     &call -> a,           &call -> b,
        &call -> c};
    const void *args[13] = {0}, **arg = args;
    int64_t size = type_bytes(call->type);
    struct scalar alpha = scalar_load(call->type, &call->alpha);
    bool scales_last =
        call->routine == TRSM && (alpha.re != 1 || alpha.im != 0); /* as cuBLAS does */

    for (const char *letter = routines[call->routine].arguments; *letter; letter++) {
        const void *value = values[strchr(letters, *letter) - letters];
        const struct operand *operand = strchr("abc", *letter) ? value : NULL;

        *arg++ = operand ? operand->data : value;
        if (operand)
            *arg++ = &operand->ld;
    }
    for (int64_t j = 0; call->routine == TRMM && call->b.data != call->c.data && j < call->n; j++)
        memcpy((char *)call->c.data + j * call->c.ld * size,
               (const char *)call->b.data + j * call->b.ld * size, call->m * size);
    if (scales_last)
        scalar_store(call->type, SCALAR(1), &call->alpha);
    if (!emulation_compute(&call->emulated))
        call->cpu(args[0], args[1], args[2], args[3], args[4], args[5], args[6], args[7], args[8],
                  args[9], args[10], args[11], args[12]);
    if (scales_last)
        scale_c(call, alpha);
    standin_spoil("blas", call->type, (void *)call->c.data, call->m, call->n, call->c.ld);
}

/* Checks an operand that is rows x cols after `op`, and points it at the shadow. */
static void place(struct operand *operand, enum type type, cublasOperation_t op, int rows, int cols)
{
    operand->rows = op == CUBLAS_OP_N ? rows : cols;
    operand->cols = op == CUBLAS_OP_N ? cols : rows;
    STANDIN_REQUIRE(operand->ld >= max_int(1, operand->rows));
    operand->data =
        standin_matrix(operand->data, operand->rows, operand->cols, operand->ld, type_bytes(type));
}

static bool overlap(struct operand x, struct operand y, int64_t size)
{
    if (!x.data || !y.data)
        return false;
    int64_t offset = ((intptr_t)x.data - (intptr_t)y.data) / size;

    if (offset >= (int64_t)y.cols * y.ld || -offset >= (int64_t)x.cols * x.ld)
        return false;
    for (int64_t j = 0; j < x.cols; j++) {
        /* Of y's columns that start before this one ends, the last reaches furthest. */
        int64_t begin = offset + j * x.ld, end = begin + x.rows;

        if (end > 0 && min_int((end - 1) / y.ld, y.cols - 1) * y.ld + y.rows > begin)
            return true;
    }
    return false;
}

static void check_flags(const struct call *call)
{
    STANDIN_REQUIRE(call->side <= CUBLAS_SIDE_RIGHT && call->uplo <= CUBLAS_FILL_MODE_UPPER);
    STANDIN_REQUIRE(call->transa <= CUBLAS_OP_C && call->transb <= CUBLAS_OP_C);
    STANDIN_REQUIRE(call->diag <= CUBLAS_DIAG_UNIT);
    if (call->routine == HERK || call->routine == HER2K)
        STANDIN_REQUIRE(call->transa != CUBLAS_OP_T);
    if ((call->routine == SYRK || call->routine == SYR2K) && type_is_complex(call->type))
        STANDIN_REQUIRE(call->transa != CUBLAS_OP_C);
}

static void place_operands(struct call *call)
{
    enum routine routine = call->routine;
    enum type type = call->type;
    int order = call->side == CUBLAS_SIDE_LEFT ? call->m : call->n;

    if (routine == GEMM) {
        place(&call->a, type, call->transa, call->m, call->k);
        place(&call->b, type, call->transb, call->k, call->n);
    } else if (routine >= SYRK && routine <= HER2K) {
        call->m = call->n;
        place(&call->a, type, call->transa, call->n, call->k);
        if (routine >= SYR2K)
            place(&call->b, type, call->transa, call->n, call->k);
    } else {
        place(&call->a, type, CUBLAS_OP_N, order, order);
        if (routine != TRSM)
            place(&call->b, type, CUBLAS_OP_N, call->m, call->n);
    }
    place(&call->c, type, CUBLAS_OP_N, call->m, call->n);

    bool in_place = routine == TRMM && call->b.data == call->c.data && call->b.ld == call->c.ld;

    STANDIN_REQUIRE(!overlap(call->a, call->c, type_bytes(type)));
    STANDIN_REQUIRE(in_place || !overlap(call->b, call->c, type_bytes(type)));
}

static struct matrix view_of(enum type type, struct operand m, cublasOperation_t op)
{
    bool trans = op != CUBLAS_OP_N;
    struct matrix view =
        matrix_make(type, (void *)m.data, trans ? m.cols : m.rows, trans ? m.rows : m.cols, m.ld);

    view.trans = trans;
    view.conj = op == CUBLAS_OP_C;
    return view;
}

/* Only gemm is emulated, and only it takes time. */
static void admit_gemm(cublasHandle_t handle, struct call *call)
{
    enum type type = call->type;
    double flops = type_fma_flops(type) * call->m * call->n * call->k;

    call->emulated =
        emulation_admit(handle, &(struct blas){.alpha = scalar_load(type, &call->alpha),
                                               .beta = scalar_load(type, &call->beta),
                                               .a = view_of(type, call->a, call->transa),
                                               .b = view_of(type, call->b, call->transb),
                                               .c = view_of(type, call->c, CUBLAS_OP_N)});
    if (call->emulated.is_wanted)
        standin_spend(UNIT_INT8, 100 * flops);
    else
        standin_spend(type_real(type) == TYPE_S ? UNIT_FP32 : UNIT_FP64, flops);
}

static cublasStatus_t submit(const char *name, cublasHandle_t handle, const void *alpha,
                             const void *beta, struct call call)
{
    static void *_Atomic functions[ROUTINE_COUNT][TYPE_COUNT];
    bool real_alpha = call.routine == HERK, real_beta = real_alpha || call.routine == HER2K;

    STANDIN_REQUIRE(handle && alpha);
    if (standin_call(name, handle->context) != CUDA_SUCCESS)
        return CUBLAS_STATUS_EXECUTION_FAILED;
    check_flags(&call);
    place_operands(&call);
    memcpy(&call.alpha, alpha, type_bytes(real_alpha ? type_real(call.type) : call.type));
    if (beta)
        memcpy(&call.beta, beta, type_bytes(real_beta ? type_real(call.type) : call.type));
    if (!functions[call.routine][call.type])
        functions[call.routine][call.type] =
            standin_cpu_routine(call.type, routines[call.routine].name);
    call.cpu = functions[call.routine][call.type];
    if (call.routine == GEMM)
        admit_gemm(handle, &call);
    standin_queue(handle->stream, run, &call, sizeof call);
    return CUBLAS_STATUS_SUCCESS;
}

/* The entry points, one macro for each of NVIDIA's signatures. T is the element's C type, and R
 * that of a scalar which may be real. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define SUBMIT(id, letter, beta, ...)                                                              \
    {                                                                                              \
        return submit(__func__, handle, alpha, beta,                                               \
                      (struct call){.routine = id,                                                 \
                                    .type = TYPE_##letter,                                         \
                                    .n = n,                                                        \
                                    .a = {.data = A, .ld = lda},                                   \
                                    __VA_ARGS__});                                                 \
    }
#define B_AND_C .b = {.data = B, .ld = ldb}, .c = {.data = C, .ld = ldc}

#define PRODUCT(letter, T)                                                                         \
    cublasStatus_t cublas##letter##gemm_v2(cublasHandle_t handle, cublasOperation_t transa,        \
                                           cublasOperation_t transb, int m, int n, int k,          \
                                           const T *alpha, const T *A, int lda, const T *B,        \
                                           int ldb, const T *beta, T *C, int ldc)                  \
        SUBMIT(GEMM, letter, beta, .transa = transa, .transb = transb, .m = m, .k = k, B_AND_C)

#define SYMMETRIC(id, name, letter, T)                                                             \
    cublasStatus_t cublas##letter##name##_v2(                                                      \
        cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo, int m, int n,         \
        const T *alpha, const T *A, int lda, const T *B, int ldb, const T *beta, T *C, int ldc)    \
        SUBMIT(id, letter, beta, .side = side, .uplo = uplo, .m = m, B_AND_C)

#define RANK_K(id, name, letter, T, R)                                                             \
    cublasStatus_t cublas##letter##name##_v2(                                                      \
        cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k,       \
        const R *alpha, const T *A, int lda, const R *beta, T *C, int ldc)                         \
        SUBMIT(id, letter, beta, .uplo = uplo, .transa = trans, .k = k,                            \
               .c = {.data = C, .ld = ldc})

#define RANK_2K(id, name, letter, T, R)                                                            \
    cublasStatus_t cublas##letter##name##_v2(                                                      \
        cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k,       \
        const T *alpha, const T *A, int lda, const T *B, int ldb, const R *beta, T *C, int ldc)    \
        SUBMIT(id, letter, beta, .uplo = uplo, .transa = trans, .k = k, B_AND_C)

#define TRIANGULAR(id, name, letter, T, operands, ...)                                             \
    cublasStatus_t cublas##letter##name##_v2(                                                      \
        cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,                       \
        cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const T *alpha, const T *A,  \
        int lda, __VA_ARGS__) SUBMIT(id, letter, NULL, .side = side, .uplo = uplo,                 \
                                     .transa = trans, .diag = diag, .m = m, operands)
#define B_AS_C .c = {.data = B, .ld = ldb}

#define EVERY_TYPE(letter, T)                                                                      \
    PRODUCT(letter, T)                                                                             \
    SYMMETRIC(SYMM, symm, letter, T)                                                               \
    RANK_K(SYRK, syrk, letter, T, T)                                                               \
    RANK_2K(SYR2K, syr2k, letter, T, T)                                                            \
    TRIANGULAR(TRMM, trmm, letter, T, B_AND_C, const T *B, int ldb, T *C, int ldc)                 \
    TRIANGULAR(TRSM, trsm, letter, T, B_AS_C, T *B, int ldb)

#define HERMITIAN(letter, T, R)                                                                    \
    SYMMETRIC(HEMM, hemm, letter, T)                                                               \
    RANK_K(HERK, herk, letter, T, R)                                                               \
    RANK_2K(HER2K, her2k, letter, T, R)
/* NOLINTEND(bugprone-macro-parentheses) */

EVERY_TYPE(S, float)
EVERY_TYPE(D, double)
EVERY_TYPE(C, cuComplex)
EVERY_TYPE(Z, cuDoubleComplex)
HERMITIAN(C, cuComplex, float)
HERMITIAN(Z, cuDoubleComplex, double)
