/* cuSOLVER's fastest way to each LAPACK routine's result. A bad `info` shows in the residual. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "driver/gpu.h"

struct job {
    const struct problem *p;
    void *const *device;
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
    cudaDataType type, real;
    cublasFillMode_t uplo;
    cusolverEigMode_t jobz;
    void *a, *b, *c, *w;
    int lda, ldb, ldc, *info;
};

static struct buffer device_work;

/* Pinned, as NVIDIA advises for the routines that do part of their work on the host. */
static void *host_work(size_t bytes)
{
    static struct buffer buffer;

    if (!buffer.data || bytes > buffer.bytes) {
        if (buffer.data) {
            GPU(cuCtxSynchronize);
            GPU(cuMemHostUnregister, buffer.data);
        }
        free(buffer.data);
        buffer.bytes = (size_t)round_up((int64_t)bytes + 1, MIB);
        buffer.data = aligned_alloc(MIB, buffer.bytes);
        GPU(cuMemHostRegister, buffer.data, buffer.bytes, CU_MEMHOSTREGISTER_PORTABLE);
    }
    return buffer.data;
}

/* The 64-bit interface: a query, then the routine with the same arguments, workspace and `tail`. */
#define SOLVE(function, tail, ...)                                                                 \
    do {                                                                                           \
        size_t on_device = 0, on_host = 0;                                                         \
        GPU(function##_bufferSize, j->handle, __VA_ARGS__, &on_device, &on_host);                  \
        GPU(function, j->handle, __VA_ARGS__, gpu_reserve(&device_work, on_device), on_device,     \
            host_work(on_host), on_host, UNWRAP tail);                                             \
    } while (0)
#define UNWRAP(...) __VA_ARGS__

/* The older interface, whose four types differ only in what their pointers point to. */
#define SOLVE_TYPED(like, name, ...)                                                               \
    do {                                                                                           \
        int lwork = 0;                                                                             \
        GPU_AS(like##_bufferSize, typed(j, name, "_bufferSize"), j->handle, __VA_ARGS__, &lwork);  \
        GPU_AS(like, typed(j, name, ""), j->handle, __VA_ARGS__,                                   \
               gpu_reserve(&device_work, (size_t)(lwork * type_bytes(j->p->type))), lwork,         \
               j->info);                                                                           \
    } while (0)

static const char *typed(const struct job *j, const char *name, const char *suffix)
{
    static char symbol[64];

    (void)snprintf(symbol, sizeof(symbol), "cusolverDn%c%s%s", toupper(j->p->name[0]), name,
                   suffix);
    return symbol;
}

static const char *by_field(const struct job *j, const char *if_real, const char *if_complex)
{
    return type_is_complex(j->p->type) ? if_complex : if_real;
}

static cublasOperation_t operation(const struct job *j, char trans)
{
    if (trans == 'N')
        return CUBLAS_OP_N;
    return trans == 'C' && type_is_complex(j->p->type) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

static void getrf(const struct job *j)
{
    size_t on_device = 0, on_host = 0;

    GPU(cusolverDnXgetrf_bufferSize, j->handle, j->params, j->p->m, j->p->n, j->type, j->a, j->lda,
        j->type, &on_device, &on_host);
    GPU(cusolverDnXgetrf, j->handle, j->params, j->p->m, j->p->n, j->type, j->a, j->lda, j->w,
        j->type, gpu_reserve(&device_work, on_device), on_device, host_work(on_host), on_host,
        j->info);
}

static void getrs(const struct job *j)
{
    GPU(cusolverDnXgetrs, j->handle, j->params, operation(j, j->p->transa), j->p->n,
        j->p->operand[B].view.cols, j->type, j->a, j->lda, j->w, j->type, j->b, j->ldb, j->info);
}

static void potrf(const struct job *j)
{
    SOLVE(cusolverDnXpotrf, (j->info), j->params, j->uplo, j->p->n, j->type, j->a, j->lda, j->type);
}

static void potrs(const struct job *j)
{
    GPU(cusolverDnXpotrs, j->handle, j->params, j->uplo, j->p->n, j->p->nrhs, j->type, j->a, j->lda,
        j->type, j->b, j->ldb, j->info);
}

static void potri(const struct job *j)
{
    SOLVE_TYPED(cusolverDnDpotri, "potri", j->uplo, j->p->n, j->a, j->lda);
}

static void solve_triangle(const struct job *j, struct problem p)
{
    p.side = 'L';
    p.alpha = 1;
    gpu_cublas(&p, "trsm", "side uplo transa diag n nrhs alpha a lda b ldb", j->device);
}

static void trtrs(const struct job *j)
{
    solve_triangle(j, *j->p);
}

static void trtri(const struct job *j)
{
    SOLVE(cusolverDnXtrtri, (j->info), j->uplo,
          j->p->diag == 'U' ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, j->p->n, j->type, j->a,
          j->lda);
}

static void geqrf(const struct job *j)
{
    SOLVE(cusolverDnXgeqrf, (j->info), j->params, j->p->m, j->p->n, j->type, j->a, j->lda, j->type,
          j->w, j->type);
}

static void orgqr(const struct job *j)
{
    SOLVE_TYPED(cusolverDnDorgqr, j->p->routine->name, j->p->m, j->p->n, j->p->k, j->a, j->lda,
                j->w);
}

static void ormqr(const struct job *j)
{
    SOLVE_TYPED(cusolverDnDormqr, j->p->routine->name,
                j->p->side == 'L' ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
                operation(j, j->p->transa), j->p->m, j->p->n, j->p->k, j->a, j->lda, j->w, j->c,
                j->ldc);
}

/* b = inverse(R) Q' b */
static void solve_qr(const struct job *j)
{
    struct problem r = *j->p;

    SOLVE_TYPED(cusolverDnDormqr, by_field(j, "ormqr", "unmqr"), CUBLAS_SIDE_LEFT,
                operation(j, 'C'), r.m, r.nrhs, r.n, j->a, j->lda, j->w, j->b, j->ldb);
    r.uplo = 'U';
    r.transa = r.diag = 'N';
    solve_triangle(j, r);
}

static void syevd(const struct job *j)
{
    SOLVE(cusolverDnXsyevd, (j->info), j->params, j->jobz, j->uplo, j->p->n, j->type, j->a, j->lda,
          j->real, j->w, j->type);
}

static void sygvd(const struct job *j)
{
    SOLVE_TYPED(cusolverDnDsygvd, by_field(j, "sygvd", "hegvd"), CUSOLVER_EIG_TYPE_1, j->jobz,
                j->uplo, j->p->n, j->a, j->lda, j->b, j->ldb, j->w);
}

static void gesvdp(const struct job *j)
{
    static double perturbation;

    SOLVE(cusolverDnXgesvdp, (j->info, &perturbation), j->params, j->jobz, 1, j->p->m, j->p->n,
          j->type, j->a, j->lda, j->real, j->w, j->type, j->b, j->ldb, j->type, j->c, j->ldc,
          j->type);
}

static void geev(const struct job *j)
{
#if CUSOLVER_VERSION >= 11701
    SOLVE(cusolverDnXgeev, (j->info), j->params, CUSOLVER_EIG_MODE_NOVECTOR, j->jobz, j->p->n,
          j->type, j->a, j->lda, j->type, j->w, j->type, NULL, j->ldc, j->type, j->c, j->ldc,
          j->type);
#else
    gpu_check(CUSOLVER_STATUS_NOT_SUPPORTED, j->p->name);
#endif
}

/* The first entry whose pattern occurs in the routine's name serves it. */
static const struct {
    const char *pattern;
    void (*steps[2])(const struct job *);
} methods[] = {
    {"getrf", {getrf}},       {"getr", {getrs}},  {"gesvd", {gesvdp}},         {"gesdd", {gesvdp}},
    {"gesv", {getrf, getrs}}, {"potrf", {potrf}}, {"potrs", {potrs}},          {"potri", {potri}},
    {"posv", {potrf, potrs}}, {"trtrs", {trtrs}}, {"trtri", {trtri}},          {"geqrf", {geqrf}},
    {"gqr", {orgqr}},         {"mqr", {ormqr}},   {"gels", {geqrf, solve_qr}}, {"geev", {geev}},
    {"ev", {syevd}},          {"gv", {sygvd}},
};

void gpu_solve(const struct problem *p, void *const device[OPERAND_COUNT])
{
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    static cusolverDnHandle_t handle;
    static cusolverDnParams_t params;
    static struct buffer info;
    int i = 0;

    if (!handle) {
        GPU(cusolverDnCreate, &handle);
        GPU(cusolverDnCreateParams, &params);
#if CUSOLVER_VERSION >= 11500 /* as liftblas has it */
        GPU(cusolverDnSetDeterministicMode, handle, CUSOLVER_DETERMINISTIC_RESULTS);
#endif
    }
    const struct job job = {
        .p = p,
        .device = device,
        .handle = handle,
        .params = params,
        .type = types[p->type],
        .real = types[type_real(p->type)],
        .uplo = p->uplo == 'U' ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
        .jobz = p->jobz == 'V' ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR,
        .a = device[A],
        .b = device[B],
        .c = device[C],
        .w = device[W],
        .lda = (int)p->operand[A].view.ld,
        .ldb = (int)p->operand[B].view.ld,
        .ldc = (int)p->operand[C].view.ld,
        .info = gpu_reserve(&info, sizeof(int)),
    };

    while (!strstr(p->routine->name, methods[i].pattern))
        i++;
    for (int step = 0; step < COUNT_OF(methods[i].steps) && methods[i].steps[step]; step++)
        methods[i].steps[step](&job);
}
