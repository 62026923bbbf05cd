/* cuSOLVER's entry points. Each describes its call as a task, which is measured or queued. */
#include <cusolverDn.h>
#include <limits.h>
#include <stdlib.h>

#include "base/arith.h"
#include "solver.h"

struct cusolverDnContext {
    CUcontext context;
    CUstream stream;
    bool deterministic;
};

struct cusolverDnParams {
    int unused;
};

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle)
{
    if (standin_call(__func__, NULL) != CUDA_SUCCESS)
        return CUSOLVER_STATUS_NOT_INITIALIZED;
    standin_library_starts(1, 1);
    *handle = calloc(1, sizeof **handle);
    STANDIN_REQUIRE(*handle);
    (*handle)->context = standin_context();
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t *params)
{
    static struct cusolverDnParams defaults;

    *params = &defaults;
    return CUSOLVER_STATUS_SUCCESS;
}

/* Version 11 gained this late, and stands here for a version without it. */
#if STANDIN_LIBRARY_VERSION >= 12 && CUSOLVER_VERSION >= 11500
cusolverStatus_t cusolverDnSetDeterministicMode(cusolverDnHandle_t handle,
                                                cusolverDeterministicMode_t mode)
{
    handle->deterministic = mode == CUSOLVER_DETERMINISTIC_RESULTS;
    return CUSOLVER_STATUS_SUCCESS;
}
#define IS_REPEATABLE(handle) ((handle)->deterministic)
#else
#define IS_REPEATABLE(handle) true
#endif

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId)
{
    if (standin_call(__func__, handle->context) != CUDA_SUCCESS)
        return CUSOLVER_STATUS_INTERNAL_ERROR;
    handle->stream = streamId;
    return CUSOLVER_STATUS_SUCCESS;
}

static enum type type_of(cudaDataType type)
{
    STANDIN_REQUIRE(type == CUDA_R_32F || type == CUDA_R_64F || type == CUDA_C_32F ||
                    type == CUDA_C_64F);
    if (type == CUDA_R_32F || type == CUDA_R_64F)
        return type == CUDA_R_32F ? TYPE_S : TYPE_D;
    return type == CUDA_C_32F ? TYPE_C : TYPE_Z;
}

static struct operand matrix(const void *data, int64_t rows, int64_t cols, int64_t ld)
{
    STANDIN_REQUIRE(rows >= 0 && cols >= 0 && ld >= max_int(1, rows));
    return (struct operand){(void *)data, rows, cols, ld};
}

static struct operand vector(const void *data, int64_t length)
{
    return matrix(data, length, 1, max_int(length, 1));
}

/* A task on `a`, which is computed in its own type. */
static struct solver_task task_on(int (*compute)(const struct solver_task *), struct operand a,
                                  cudaDataType type, cudaDataType compute_type)
{
    STANDIN_REQUIRE(type == compute_type && a.rows > 0 && a.cols > 0);
    return (struct solver_task){compute, type_of(type), .a = a, .values_type = type_of(type)};
}

/* As the real ones do, the sizes depend on the routine and its options, and not just on `a`. */
static size_t device_bytes(const struct solver_task *task)
{
    int64_t elements = task->a.rows * task->a.cols + task->b.rows * 32 + task->v.rows + 64;

    return task->compute == compute_getrs ? 0 : (size_t)(elements * type_bytes(task->type));
}

static size_t host_bytes(const struct solver_task *task)
{
    bool hybrid = task->compute == compute_geev || task->compute == compute_gesvd ||
                  task->compute == compute_geqrf;

    return hybrid ? (size_t)(task->a.cols * type_bytes(task->type)) : 0;
}

static cusolverStatus_t measure(const char *name, cusolverDnHandle_t handle,
                                struct solver_task task, size_t *device, size_t *host)
{
    if (standin_call(name, handle->context) != CUDA_SUCCESS)
        return CUSOLVER_STATUS_INTERNAL_ERROR;
    *device = device_bytes(&task);
    *host = host_bytes(&task);
    return CUSOLVER_STATUS_SUCCESS;
}

static void place(struct operand *operand, enum type type)
{
    if (operand->rows > 0)
        operand->data = standin_matrix(operand->data, operand->rows, operand->cols, operand->ld,
                                       type_bytes(type));
}

static void spoil(const char *name, enum type type, struct operand m)
{
    standin_spoil(name, type, m.data, m.rows, m.cols, m.ld);
}

/* sytrd has its real d and e in the places of u and v. */
static enum type vector_type(const struct solver_task *task)
{
    return task->compute == compute_sytrd ? type_real(task->type) : task->type;
}

static void run(void *closure)
{
    const struct solver_task *task = closure;

    solver_task_run(closure);
    spoil("a", task->type, task->a);
    spoil("b", task->type, task->b);
    spoil("values", task->values_type, task->values);
    spoil("u", vector_type(task), task->u);
    spoil("v", vector_type(task), task->v);
}

static cusolverStatus_t queue(const char *name, cusolverDnHandle_t handle, struct solver_task task,
                              void *device, size_t device_size, void *host, size_t host_size,
                              int *info)
{
    if (standin_call(name, handle->context) != CUDA_SUCCESS)
        return CUSOLVER_STATUS_EXECUTION_FAILED;
    STANDIN_REQUIRE(IS_REPEATABLE(handle));
    STANDIN_REQUIRE(device_size >= device_bytes(&task) && host_size >= host_bytes(&task));
    task.device_work = device_size ? standin_bytes(device, (int64_t)device_size) : NULL;
    task.name = name;
    task.device_bytes = device_size;
    task.host_work = host;
    task.host_bytes = host_size;
    task.info = standin_bytes(info, sizeof *info);
    place(&task.a, task.type);
    place(&task.b, task.type);
    place(&task.u, vector_type(&task));
    place(&task.v, vector_type(&task));
    place(&task.values, task.values_type);
    place(&task.pivots, TYPE_D);
    standin_queue(handle->stream, run, &task, sizeof task);
    /* It has a result on the host. */
    if (task.perturbation && standin_finish(handle->stream) != CUDA_SUCCESS)
        return CUSOLVER_STATUS_EXECUTION_FAILED;
    return CUSOLVER_STATUS_SUCCESS;
}

#define HANDLES cusolverDnHandle_t handle, cusolverDnParams_t params __attribute__((unused))
#define SIZES size_t *workspaceInBytesOnDevice, size_t *workspaceInBytesOnHost
#define WORKSPACES                                                                                 \
    void *bufferOnDevice, size_t workspaceInBytesOnDevice, void *bufferOnHost,                     \
        size_t workspaceInBytesOnHost
#define MEASURE(task)                                                                              \
    measure(__func__, handle, task, workspaceInBytesOnDevice, workspaceInBytesOnHost)
#define QUEUE(task, info)                                                                          \
    queue(__func__, handle, task, bufferOnDevice, workspaceInBytesOnDevice, bufferOnHost,          \
          workspaceInBytesOnHost, info)

/* A function and its size query, which differ in whether the operands in PARAMETERS are const. */
#define PAIR(name, PARAMETERS, task)                                                               \
    cusolverStatus_t name##_bufferSize(HANDLES, PARAMETERS(const void), SIZES)                     \
    {                                                                                              \
        return MEASURE(task);                                                                      \
    }                                                                                              \
    cusolverStatus_t name(HANDLES, PARAMETERS(void), WORKSPACES, int *info)                        \
    {                                                                                              \
        return QUEUE(task, info);                                                                  \
    }
/* NOLINTBEGIN(bugprone-macro-parentheses): V and T are types */
#define OPERAND(V, X, ld) cudaDataType dataType##X, V *X, int64_t ld

cusolverStatus_t cusolverDnXgetrf_bufferSize(HANDLES, int64_t m, int64_t n,
                                             OPERAND(const void, A, lda), cudaDataType computeType,
                                             SIZES)
{
    return MEASURE(task_on(compute_getrf, matrix(A, m, n, lda), dataTypeA, computeType));
}

cusolverStatus_t cusolverDnXgetrf(HANDLES, int64_t m, int64_t n, OPERAND(void, A, lda),
                                  int64_t *ipiv, cudaDataType computeType, WORKSPACES, int *info)
{
    struct solver_task task = task_on(compute_getrf, matrix(A, m, n, lda), dataTypeA, computeType);

    task.pivots = vector(ipiv, min_int(m, n));
    return QUEUE(task, info);
}

cusolverStatus_t cusolverDnXgetrs(HANDLES, cublasOperation_t trans, int64_t n, int64_t nrhs,
                                  OPERAND(const void, A, lda), const int64_t *ipiv,
                                  OPERAND(void, B, ldb), int *info)
{
    struct solver_task task = task_on(compute_getrs, matrix(A, n, n, lda), dataTypeA, dataTypeB);

    task.flag[0] = "NTC"[trans];
    task.b = matrix(B, n, nrhs, ldb);
    task.pivots = vector(ipiv, n);
    return queue(__func__, handle, task, NULL, 0, NULL, 0, info);
}

/* The library has no use for the upper forms, which are slower. */
static struct operand lower(cublasFillMode_t uplo, const void *a, int64_t n, int64_t lda)
{
    STANDIN_REQUIRE(uplo == CUBLAS_FILL_MODE_LOWER);
    return matrix(a, n, n, lda);
}

#define POTRF(V) cublasFillMode_t uplo, int64_t n, OPERAND(V, A, lda), cudaDataType computeType
PAIR(cusolverDnXpotrf, POTRF,
     task_on(compute_potrf, lower(uplo, A, n, lda), dataTypeA, computeType))

static struct solver_task with_values(struct solver_task task, char flag, struct operand values,
                                      cudaDataType type, bool real)
{
    task.flag[0] = flag;
    task.values = values;
    task.values_type = type_of(type);
    STANDIN_REQUIRE(task.values_type == (real ? type_real(task.type) : task.type));
    return task;
}

static char job_letter(cusolverEigMode_t mode)
{
    return mode == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N';
}

#define GEQRF(V)                                                                                   \
    int64_t m, int64_t n, OPERAND(V, A, lda), cudaDataType dataTypeTau, V *tau,                    \
        cudaDataType computeType
PAIR(cusolverDnXgeqrf, GEQRF,
     with_values(task_on(compute_geqrf, matrix(A, m, n, lda), dataTypeA, computeType), 0,
                 vector(tau, min_int(m, n)), dataTypeTau, false))

#define SYEVD(V)                                                                                   \
    cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n, OPERAND(V, A, lda),                  \
        cudaDataType dataTypeW, V *W, cudaDataType computeType
PAIR(cusolverDnXsyevd, SYEVD,
     with_values(task_on(compute_syevd, lower(uplo, A, n, lda), dataTypeA, computeType),
                 job_letter(jobz), vector(W, n), dataTypeW, true))

static struct solver_task with_vectors(struct solver_task task, struct operand u,
                                       cudaDataType u_type, struct operand v, cudaDataType v_type)
{
    STANDIN_REQUIRE(type_of(u_type) == task.type && type_of(v_type) == task.type);
    task.u = u;
    task.v = v;
    if (task.flag[0] == 'N')
        task.u.rows = task.u.cols = task.v.rows = task.v.cols = 0;
    return task;
}

/* The real gesvd needs m >= n. The library sends squares, with all the vectors or none. */
static char svd_letter(int64_t m, int64_t n, int jobu, int jobvt)
{
    STANDIN_REQUIRE(m == n && jobu == jobvt && (jobu == 'A' || jobu == 'N'));
    return (char)jobu;
}

#define SVD(compute, letter, V, ldv)                                                               \
    with_vectors(with_values(task_on(compute, matrix(A, m, n, lda), dataTypeA, computeType),       \
                             letter, vector(S, n), dataTypeS, true),                               \
                 matrix(U, m, m, ldu), dataTypeU, matrix(V, n, n, ldv), dataType##V)
#define SVD_OPERANDS(V)                                                                            \
    int64_t m, int64_t n, OPERAND(V, A, lda), cudaDataType dataTypeS, V *S, OPERAND(V, U, ldu)
#define GESVD(V)                                                                                   \
    signed char jobu, signed char jobvt, SVD_OPERANDS(V), OPERAND(V, VT, ldvt),                    \
        cudaDataType computeType
PAIR(cusolverDnXgesvd, GESVD, SVD(compute_gesvd, svd_letter(m, n, jobu, jobvt), VT, ldvt))

#define GESVDP(T)                                                                                  \
    cusolverEigMode_t jobz, int econ __attribute__((unused)), SVD_OPERANDS(T), OPERAND(T, V, ldv), \
        cudaDataType computeType
#define GESVDP_TASK                                                                                \
    SVD(compute_gesvdp, svd_letter(m, n, 'A', job_letter(jobz) == 'V' ? 'A' : 'N'), V, ldv)

cusolverStatus_t cusolverDnXgesvdp_bufferSize(HANDLES, GESVDP(const void), SIZES)
{
    return MEASURE(GESVDP_TASK);
}

cusolverStatus_t cusolverDnXgesvdp(HANDLES, GESVDP(void), WORKSPACES, int *d_info,
                                   double *h_err_sigma)
{
    struct solver_task task = GESVDP_TASK;

    task.perturbation = h_err_sigma;
    return QUEUE(task, d_info);
}

/* Version 11 gained geev late, and stands here for a version without it. */
#if STANDIN_LIBRARY_VERSION >= 12
static struct operand no_left_vectors(cusolverEigMode_t jobvl, const void *vl, int64_t ldvl)
{
    STANDIN_REQUIRE(jobvl == CUSOLVER_EIG_MODE_NOVECTOR);
    return matrix(vl, 0, 0, ldvl);
}

#define GEEV(V)                                                                                    \
    cusolverEigMode_t jobvl, cusolverEigMode_t jobvr, int64_t n, OPERAND(V, A, lda),               \
        cudaDataType dataTypeW, V *W, OPERAND(V, VL, ldvl), OPERAND(V, VR, ldvr),                  \
        cudaDataType computeType
PAIR(cusolverDnXgeev, GEEV,
     with_vectors(with_values(task_on(compute_geev, matrix(A, n, n, lda), dataTypeA, computeType),
                              job_letter(jobvr),
                              vector(W, type_is_complex(type_of(dataTypeW)) ? n : 2 * n), dataTypeW,
                              false),
                  no_left_vectors(jobvl, VL, ldvl), dataTypeVL, matrix(VR, n, n, ldvr), dataTypeVR))
#endif

static struct solver_task sytrd(enum type type, struct operand a, const void *d, const void *e,
                                const void *tau)
{
    return (struct solver_task){compute_sytrd,
                                type,
                                .a = a,
                                .values = vector(tau, a.rows - 1),
                                .u = vector(d, a.rows),
                                .v = vector(e, a.rows - 1),
                                .values_type = type};
}

static cusolverStatus_t measure_elements(const char *name, cusolverDnHandle_t handle,
                                         struct solver_task task, int *lwork)
{
    size_t device = 0;
    size_t host = 0;
    cusolverStatus_t status = measure(name, handle, task, &device, &host);

    device /= (size_t)type_bytes(task.type);
    STANDIN_REQUIRE(device <= INT_MAX);
    *lwork = (int)device;
    return status;
}

#define SYTRD_TASK(X) sytrd(TYPE_##X, lower(uplo, A, n, lda), d, e, tau)
#define SYTRD_OPERANDS(T, R)                                                                       \
    cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, T *A, int lda, R *d, R *e, T *tau
#define SYTRD(X, T, R, kind)                                                                       \
    cusolverStatus_t cusolverDn##X##kind##trd_bufferSize(SYTRD_OPERANDS(const T, const R),         \
                                                         int *lwork)                               \
    {                                                                                              \
        return measure_elements(__func__, handle, SYTRD_TASK(X), lwork);                           \
    }                                                                                              \
    cusolverStatus_t cusolverDn##X##kind##trd(SYTRD_OPERANDS(T, R), T *work, int lwork, int *info) \
    {                                                                                              \
        return queue(__func__, handle, SYTRD_TASK(X), work, lwork * sizeof(T), NULL, 0, info);     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

SYTRD(S, float, float, sy)
SYTRD(D, double, double, sy)
SYTRD(C, cuComplex, float, he)
SYTRD(Z, cuDoubleComplex, double, he)
