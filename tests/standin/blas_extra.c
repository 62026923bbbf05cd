/* The cuBLAS routines beside Level 3, in their 64-bit forms. */
#include <cublas_v2.h>
#include <math.h>
#include <string.h>

#include "standin.h"

/* A matrix after an operation. A vector is one row, with its increment as the leading dimension. */
struct view {
    char *data;
    int64_t ld;
    cublasOperation_t op;
};

struct call {
    enum type type;
    int64_t rows, cols;
    struct scalar alpha, beta;
    struct view a, b, c;
    bool on_right;
};

static struct view place(const struct call *call, const void *data, int64_t ld,
                         cublasOperation_t op)
{
    int64_t rows = op == CUBLAS_OP_N ? call->rows : call->cols;
    int64_t cols = op == CUBLAS_OP_N ? call->cols : call->rows;

    STANDIN_REQUIRE(rows > 0 && cols > 0 && ld >= rows);
    return (struct view){standin_matrix(data, rows, cols, ld, type_bytes(call->type)), ld, op};
}

/* With a negative increment, the last element comes first. */
static struct view place_vector(const struct call *call, const void *data, int64_t increment)
{
    struct view vector = place(call, data, increment < 0 ? -increment : increment, CUBLAS_OP_N);

    if (increment < 0)
        vector.data += (call->cols - 1) * vector.ld * type_bytes(call->type);
    vector.ld = increment;
    return vector;
}

static char *at(enum type type, struct view m, int64_t row, int64_t col)
{
    return m.data + (m.op == CUBLAS_OP_N ? row + col * m.ld : col + row * m.ld) * type_bytes(type);
}

static struct scalar scaled(enum type type, struct scalar by, struct view m, int64_t row,
                            int64_t col)
{
    struct scalar x = scalar_load(type, at(type, m, row, col));

    if (!type_is_complex(type))
        return SCALAR(by.re * x.re);
    x = m.op == CUBLAS_OP_C ? scalar_conj(x) : x;
    return (struct scalar){by.re * x.re - by.im * x.im, by.re * x.im + by.im * x.re};
}

static void run_geam(void *closure)
{
    const struct call *call = closure;

    for (int64_t j = 0; j < call->cols; j++) {
        for (int64_t i = 0; i < call->rows; i++) {
            struct scalar a = scaled(call->type, call->alpha, call->a, i, j);
            struct scalar b = scalar_is_zero(call->beta)
                                  ? SCALAR(0)
                                  : scaled(call->type, call->beta, call->b, i, j);

            scalar_store(call->type, (struct scalar){a.re + b.re, a.im + b.im},
                         at(call->type, call->c, i, j));
        }
    }
}

static void run_dgmm(void *closure)
{
    const struct call *call = closure;

    for (int64_t j = 0; j < call->cols; j++) {
        for (int64_t i = 0; i < call->rows; i++) {
            struct scalar factor =
                scalar_load(call->type, at(call->type, call->b, 0, call->on_right ? j : i));

            scalar_store(call->type, scaled(call->type, factor, call->a, i, j),
                         at(call->type, call->c, i, j));
        }
    }
}

static void run_copy(void *closure)
{
    const struct call *call = closure;

    for (int64_t j = 0; j < call->cols; j++)
        memcpy(at(call->type, call->c, 0, j), at(call->type, call->a, 0, j),
               (size_t)type_bytes(call->type));
}

static cublasStatus_t queue(const char *name, cublasHandle_t handle, void (*run)(void *),
                            const struct call *call)
{
    if (standin_call(name, handle->context) != CUDA_SUCCESS)
        return CUBLAS_STATUS_EXECUTION_FAILED;
    standin_queue(handle->stream, run, call, sizeof *call);
    return CUBLAS_STATUS_SUCCESS;
}

/* An operand may be the result only if it is laid out as the result is. */
static bool is_apart_or_same(struct view operand, struct view c)
{
    return operand.data != c.data || (operand.ld == c.ld && operand.op == CUBLAS_OP_N);
}

/* With a result on the host, asum and nrm2 wait for the stream. nrm2 is not documented to keep a
 * NaN, so this one drops it. */
static cublasStatus_t measure(const char *name, cublasHandle_t handle, enum type type, int64_t n,
                              const void *x, int64_t incx, void *result)
{
    bool squares = strstr(name, "nrm2");
    long double sum = 0;

    if (standin_call(name, handle->context) != CUDA_SUCCESS ||
        standin_finish(handle->stream) != CUDA_SUCCESS)
        return CUBLAS_STATUS_EXECUTION_FAILED;

    struct view vector =
        place(&(struct call){.type = type, .rows = 1, .cols = n}, x, incx, CUBLAS_OP_N);
    for (int64_t i = 0; i < n; i++) {
        long double value = scalar_load(type, at(type, vector, 0, i)).re;

        if (!squares || !isnan(value))
            sum += squares ? value * value : fabsl(value);
    }
    scalar_store(type, SCALAR((double)(squares ? sqrtl(sum) : sum)), result);
    return CUBLAS_STATUS_SUCCESS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type */
#define MEASURE(name, TYPE, T)                                                                     \
    cublasStatus_t name(cublasHandle_t handle, int64_t n, const T *x, int64_t incx, T *result)     \
    {                                                                                              \
        return measure(__func__, handle, TYPE, n, x, incx, result);                                \
    }

#define ROUTINES(X, T)                                                                             \
    cublasStatus_t cublas##X##copy_v2_64(cublasHandle_t handle, int64_t n, const T *x,             \
                                         int64_t incx, T *y, int64_t incy)                         \
    {                                                                                              \
        struct call call = {.type = TYPE_##X, .rows = 1, .cols = n};                               \
                                                                                                   \
        call.a = place_vector(&call, x, incx);                                                     \
        call.c = place(&call, y, incy, CUBLAS_OP_N);                                               \
        return queue(__func__, handle, run_copy, &call);                                           \
    }                                                                                              \
    cublasStatus_t cublas##X##geam_64(cublasHandle_t handle, cublasOperation_t transa,             \
                                      cublasOperation_t transb, int64_t m, int64_t n,              \
                                      const T *alpha, const T *A, int64_t lda, const T *beta,      \
                                      const T *B, int64_t ldb, T *C, int64_t ldc)                  \
    {                                                                                              \
        struct call call = {TYPE_##X, m, n, .alpha = scalar_load(TYPE_##X, alpha),                 \
                            .beta = scalar_load(TYPE_##X, beta)};                                  \
                                                                                                   \
        call.a = place(&call, A, lda, transa);                                                     \
        call.b = place(&call, B, ldb, transb);                                                     \
        call.c = place(&call, C, ldc, CUBLAS_OP_N);                                                \
        STANDIN_REQUIRE(is_apart_or_same(call.a, call.c) && is_apart_or_same(call.b, call.c));     \
        return queue(__func__, handle, run_geam, &call);                                           \
    }                                                                                              \
    cublasStatus_t cublas##X##dgmm_64(cublasHandle_t handle, cublasSideMode_t mode, int64_t m,     \
                                      int64_t n, const T *A, int64_t lda, const T *x,              \
                                      int64_t incx, T *C, int64_t ldc)                             \
    {                                                                                              \
        struct call call = {                                                                       \
            .type = TYPE_##X, .rows = m, .cols = n, .on_right = mode == CUBLAS_SIDE_RIGHT};        \
                                                                                                   \
        call.a = place(&call, A, lda, CUBLAS_OP_N);                                                \
        call.b = place(&(struct call){.type = TYPE_##X, .rows = 1, .cols = call.on_right ? n : m}, \
                       x, incx, CUBLAS_OP_N);                                                      \
        call.c = place(&call, C, ldc, CUBLAS_OP_N);                                                \
        STANDIN_REQUIRE(is_apart_or_same(call.a, call.c));                                         \
        return queue(__func__, handle, run_dgmm, &call);                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

MEASURE(cublasSasum_v2_64, TYPE_S, float)
MEASURE(cublasDasum_v2_64, TYPE_D, double)
MEASURE(cublasSnrm2_v2_64, TYPE_S, float)
MEASURE(cublasDnrm2_v2_64, TYPE_D, double)
ROUTINES(S, float)
ROUTINES(D, double)
ROUTINES(C, cuComplex)
ROUTINES(Z, cuDoubleComplex)
