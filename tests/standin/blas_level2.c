/* cuBLAS's Level 2 routines, in their 64-bit forms and with increments of 1. */
#include <cublas_v2.h>
#include <string.h>

#include "standin.h"

/* For trmv and trsv, y is the only vector. */
struct call {
    enum type type;
    const char *name;
    cublasFillMode_t uplo;
    cublasOperation_t trans;
    cublasDiagType_t diag;
    int64_t m, n, lda, incx, incy;
    union element alpha, beta;
    const char *a, *x;
    char *y;
};

static bool is_triangular(const struct call *call)
{
    return call->name[0] == 't';
}

static int64_t length_of_y(const struct call *call)
{
    return call->trans == CUBLAS_OP_N ? call->m : call->n;
}

static void run(void *closure)
{
    typedef const void *in;
    const struct call *call = closure;
    void (*cpu)(in, in, in, in, in, in, in, in, in, in, in) =
        standin_cpu_routine(call->type, call->name);
    const char *uplo = &"LU"[call->uplo], *trans = &"NTC"[call->trans], *diag = &"NU"[call->diag];
    int m = (int)call->m, n = (int)call->n, lda = (int)call->lda, one = 1;

    if (is_triangular(call))
        cpu(uplo, trans, diag, &n, call->a, &lda, call->y, &one, NULL, NULL, NULL);
    else if (strcmp(call->name, "gemv") == 0)
        cpu(trans, &m, &n, &call->alpha, call->a, &lda, call->x, &one, &call->beta, call->y, &one);
    else
        cpu(uplo, &n, &call->alpha, call->a, &lda, call->x, &one, &call->beta, call->y, &one, NULL);
    standin_spoil("blas", call->type, call->y, length_of_y(call), 1, length_of_y(call));
}

/* As BLAS has it, y is not read if beta is zero. OpenBLAS's versions differ in that. */
static void clear_and_run(void *closure)
{
    const struct call *call = closure;

    memset(call->y, 0, (size_t)(length_of_y(call) * type_bytes(call->type)));
    run(closure);
}

static bool is_apart(const struct call *call, const char *operand, int64_t elements)
{
    int64_t size = type_bytes(call->type);

    return operand + elements * size <= call->y || call->y + length_of_y(call) * size <= operand;
}

static cublasStatus_t submit(const char *name, cublasHandle_t handle, const void *alpha,
                             const void *beta, struct call call)
{
    int64_t size = type_bytes(call.type), y_length = length_of_y(&call);
    int64_t x_length = call.m + call.n - y_length;

    STANDIN_REQUIRE(handle);
    if (standin_call(name, handle->context) != CUDA_SUCCESS)
        return CUBLAS_STATUS_EXECUTION_FAILED;
    STANDIN_REQUIRE(call.uplo <= CUBLAS_FILL_MODE_UPPER && call.trans <= CUBLAS_OP_C &&
                    call.diag <= CUBLAS_DIAG_UNIT);
    STANDIN_REQUIRE(call.m > 0 && call.n > 0 && call.lda >= call.m && call.incy == 1);
    STANDIN_REQUIRE((call.n | call.lda) <= INT32_MAX); /* for the CPU library */
    call.a = standin_matrix(call.a, call.m, call.n, call.lda, size);
    call.y = standin_matrix(call.y, y_length, 1, y_length, size);
    STANDIN_REQUIRE(is_apart(&call, call.a, (call.n - 1) * call.lda + call.m));
    if (!is_triangular(&call)) {
        STANDIN_REQUIRE(alpha && beta && call.incx == 1);
        call.x = standin_matrix(call.x, x_length, 1, x_length, size);
        STANDIN_REQUIRE(is_apart(&call, call.x, x_length));
        memcpy(&call.alpha, alpha, (size_t)size);
        memcpy(&call.beta, beta, (size_t)size);
    }

    bool clears = beta && scalar_is_zero(scalar_load(call.type, beta));
    standin_queue(handle->stream, clears ? clear_and_run : run, &call, sizeof call);
    return CUBLAS_STATUS_SUCCESS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type */
#define SUBMIT(X, routine, alpha, beta, ...)                                                       \
    {                                                                                              \
        return submit(__func__, handle, alpha, beta,                                               \
                      (struct call){TYPE_##X, #routine, .n = n, .a = (const char *)A, .lda = lda,  \
                                    __VA_ARGS__});                                                 \
    }
#define X_AND_Y .x = (const char *)x, .incx = incx, .y = (char *)y, .incy = incy

#define TRIANGULAR(X, T, routine)                                                                  \
    cublasStatus_t cublas##X##routine##_v2_64(                                                     \
        cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans,                     \
        cublasDiagType_t diag, int64_t n, const T *A, int64_t lda, T *x, int64_t incx)             \
        SUBMIT(X, routine, NULL, NULL, .uplo = uplo, .trans = trans, .diag = diag, .m = n,         \
               .y = (char *)x, .incy = incx)

#define ROUTINES(X, T, symmetric)                                                                  \
    cublasStatus_t cublas##X##gemv_v2_64(                                                          \
        cublasHandle_t handle, cublasOperation_t trans, int64_t m, int64_t n, const T *alpha,      \
        const T *A, int64_t lda, const T *x, int64_t incx, const T *beta, T *y,                    \
        int64_t incy) SUBMIT(X, gemv, alpha, beta, .trans = trans, .m = m, X_AND_Y)                \
        cublasStatus_t cublas##X##symmetric##_v2_64(                                               \
            cublasHandle_t handle, cublasFillMode_t uplo, int64_t n, const T *alpha, const T *A,   \
            int64_t lda, const T *x, int64_t incx, const T *beta, T *y, int64_t incy)              \
            SUBMIT(X, symmetric, alpha, beta, .uplo = uplo, .m = n, X_AND_Y)                       \
                TRIANGULAR(X, T, trmv) TRIANGULAR(X, T, trsv)
/* NOLINTEND(bugprone-macro-parentheses) */

ROUTINES(S, float, symv)
ROUTINES(D, double, symv)
ROUTINES(C, cuComplex, hemv)
ROUTINES(Z, cuDoubleComplex, hemv)
