#include "cuda/solver.h"

#include <cusolverDn.h>
#include <dlfcn.h>
#include <pthread.h>

#include "cuda/library.h"

/* Headers before CUDA 12.6 Update 2 lack these, though the library that is found may have them.
 * With later headers, the compiler checks that the two agree. */
/* NOLINTBEGIN(readability-redundant-declaration,readability-named-parameter) */
cusolverStatus_t cusolverDnXgeev_bufferSize(cusolverDnHandle_t, cusolverDnParams_t,
                                            cusolverEigMode_t, cusolverEigMode_t, int64_t,
                                            cudaDataType, const void *, int64_t, cudaDataType,
                                            const void *, cudaDataType, const void *, int64_t,
                                            cudaDataType, const void *, int64_t, cudaDataType,
                                            size_t *, size_t *);
cusolverStatus_t cusolverDnXgeev(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                 cusolverEigMode_t, int64_t, cudaDataType, void *, int64_t,
                                 cudaDataType, void *, cudaDataType, void *, int64_t, cudaDataType,
                                 void *, int64_t, cudaDataType, void *, size_t, void *, size_t,
                                 int *);
/* NOLINTEND(readability-redundant-declaration,readability-named-parameter) */

static _Atomic enum solver_state state;
static void *library;
static cusolverDnParams_t params;
static __typeof__(&cusolverDnCreate) create;
static __typeof__(&cusolverDnSetStream) set_stream;

/* One use of an entry point. It asks for the workspace's size if `work` has no info yet. */
struct use {
    void *function;
    cusolverDnHandle_t handle;
    struct solver_work *work;
    cudaDataType type, real;
};

/* A function of the 64-bit interface takes the same leading arguments as its size query. */
#define GENERIC(name, use, ...)                                                                    \
    ((use)->work->info                                                                             \
         ? ((__typeof__(&(name)))(use)->function)(                                                 \
               (use)->handle, params, __VA_ARGS__, (use)->work->device, (use)->work->device_bytes, \
               (use)->work->host, (use)->work->host_bytes, (use)->work->info)                      \
         : QUERY(name, use, __VA_ARGS__))
#define QUERY(name, use, ...)                                                                      \
    ((__typeof__(&name##_bufferSize))(use)->function)(                                             \
        (use)->handle, params, __VA_ARGS__, &(use)->work->device_bytes, &(use)->work->host_bytes)

static cublasOperation_t operation(const struct solver_call *call)
{
    if (call->trans == 'N')
        return CUBLAS_OP_N;
    return call->trans == 'C' && type_is_complex(call->a.type) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

static cusolverEigMode_t mode(const struct solver_call *call)
{
    return call->vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

static cusolverStatus_t getrf(const struct use *use, const struct solver_call *call)
{
    const struct solver_work *work = use->work;
    struct matrix a = call->a;

    if (!work->info)
        return QUERY(cusolverDnXgetrf, use, a.rows, a.cols, use->type, a.data, a.ld, use->type);
    return ((__typeof__(&cusolverDnXgetrf))use->function)(
        use->handle, params, a.rows, a.cols, use->type, a.data, a.ld, call->pivots, use->type,
        work->device, work->device_bytes, work->host, work->host_bytes, work->info);
}

static cusolverStatus_t getrs(const struct use *use, const struct solver_call *call)
{
    return ((__typeof__(&cusolverDnXgetrs))use->function)(
        use->handle, params, operation(call), call->b.rows, call->b.cols, use->type, call->a.data,
        call->a.ld, call->pivots, use->type, call->b.data, call->b.ld, use->work->info);
}

static cusolverStatus_t potrf(const struct use *use, const struct solver_call *call)
{
    return GENERIC(cusolverDnXpotrf, use, CUBLAS_FILL_MODE_LOWER, call->a.rows, use->type,
                   call->a.data, call->a.ld, use->type);
}

static cusolverStatus_t geqrf(const struct use *use, const struct solver_call *call)
{
    return GENERIC(cusolverDnXgeqrf, use, call->a.rows, call->a.cols, use->type, call->a.data,
                   call->a.ld, use->type, call->values.data, use->type);
}

/* Its four types differ only in the pointers' types, and count the workspace in 32 bits. */
static cusolverStatus_t sytrd(const struct use *use, const struct solver_call *call)
{
    struct solver_work *work = use->work;
    size_t element_bytes = (size_t)type_bytes(call->a.type);
    int n = (int)call->a.rows, ld = (int)call->a.ld,
        lwork = (int)(work->device_bytes / element_bytes);
    void *a = call->a.data, *d = call->u.data, *e = call->v.data, *tau = call->values.data;

    if (call->a.rows > INT16_MAX)
        return CUSOLVER_STATUS_NOT_SUPPORTED;
    if (work->info)
        return ((__typeof__(&cusolverDnDsytrd))use->function)(use->handle, CUBLAS_FILL_MODE_LOWER,
                                                              n, a, ld, d, e, tau, work->device,
                                                              lwork, work->info);

    cusolverStatus_t result = ((__typeof__(&cusolverDnDsytrd_bufferSize))use->function)(
        use->handle, CUBLAS_FILL_MODE_LOWER, n, a, ld, d, e, tau, &lwork);
    work->device_bytes = (size_t)lwork * element_bytes;
    return lwork < 0 ? CUSOLVER_STATUS_INVALID_VALUE : result;
}

static cusolverStatus_t syevd(const struct use *use, const struct solver_call *call)
{
    return GENERIC(cusolverDnXsyevd, use, mode(call), CUBLAS_FILL_MODE_LOWER, call->a.rows,
                   use->type, call->a.data, call->a.ld, use->real, call->values.data, use->type);
}

static cusolverStatus_t gesvd(const struct use *use, const struct solver_call *call)
{
    signed char job = call->vectors ? 'A' : 'N';

    return GENERIC(cusolverDnXgesvd, use, job, job, call->a.rows, call->a.cols, use->type,
                   call->a.data, call->a.ld, use->real, call->values.data, use->type, call->u.data,
                   call->u.ld, use->type, call->v.data, call->v.ld, use->type);
}

static cusolverStatus_t gesvdp(const struct use *use, const struct solver_call *call)
{
    const struct solver_work *work = use->work;
    struct matrix a = call->a;

    if (!work->info)
        return QUERY(cusolverDnXgesvdp, use, CUSOLVER_EIG_MODE_VECTOR, 0, a.rows, a.cols, use->type,
                     a.data, a.ld, use->real, call->values.data, use->type, call->u.data,
                     call->u.ld, use->type, call->v.data, call->v.ld, use->type);
    cusolverStatus_t result = ((__typeof__(&cusolverDnXgesvdp))use->function)(
        use->handle, params, CUSOLVER_EIG_MODE_VECTOR, 0, a.rows, a.cols, use->type, a.data, a.ld,
        use->real, call->values.data, use->type, call->u.data, call->u.ld, use->type, call->v.data,
        call->v.ld, use->type, work->device, work->device_bytes, work->host, work->host_bytes,
        work->info, call->perturbation);
    if (result != CUSOLVER_STATUS_EXECUTION_FAILED)
        return result;

    /* It also fails this way on some finite matrices. A card that is really lost fails the next
     * call too. */
    *call->perturbation = 1;
    return CUSOLVER_STATUS_SUCCESS;
}

static cusolverStatus_t geev(const struct use *use, const struct solver_call *call)
{
    struct matrix a = call->a;

    return GENERIC(cusolverDnXgeev, use, CUSOLVER_EIG_MODE_NOVECTOR, mode(call), a.rows, use->type,
                   a.data, a.ld, use->type, call->values.data, use->type, NULL, a.rows, use->type,
                   call->v.data, a.rows, use->type);
}

/* The names of a function and of its size query, for each type. */
#define PAIR(name)                                                                                 \
    {                                                                                              \
        "cusolverDn" name, "cusolverDn" name "_bufferSize"                                         \
    }
#define ONE_NAME(name) .names = {PAIR(name), PAIR(name), PAIR(name), PAIR(name)}
#define FOUR_NAMES(rest)                                                                           \
    .names = {PAIR("Ssy" rest), PAIR("Dsy" rest), PAIR("Che" rest), PAIR("Zhe" rest)}

static struct entry {
    cusolverStatus_t (*call)(const struct use *use, const struct solver_call *call);
    const char *names[TYPE_COUNT][2];
    void *_Atomic functions[TYPE_COUNT][2];
} entries[SOLVER_OP_COUNT] = {
    [SOLVER_GETRF] = {getrf, ONE_NAME("Xgetrf")}, [SOLVER_GETRS] = {getrs, ONE_NAME("Xgetrs")},
    [SOLVER_POTRF] = {potrf, ONE_NAME("Xpotrf")}, [SOLVER_GEQRF] = {geqrf, ONE_NAME("Xgeqrf")},
    [SOLVER_SYTRD] = {sytrd, FOUR_NAMES("trd")},  [SOLVER_SYEVD] = {syevd, ONE_NAME("Xsyevd")},
    [SOLVER_GESVD] = {gesvd, ONE_NAME("Xgesvd")}, [SOLVER_GESVDP] = {gesvdp, ONE_NAME("Xgesvdp")},
    [SOLVER_GEEV] = {geev, ONE_NAME("Xgeev")},
};

static enum status translate(cusolverStatus_t result, const char *name)
{
    switch (result) {
    case CUSOLVER_STATUS_SUCCESS:
        return STATUS_OK;
    case CUSOLVER_STATUS_ALLOC_FAILED:
        return library_fail(STATUS_NO_MEMORY, "%s: out of memory", name);
    case CUSOLVER_STATUS_INVALID_VALUE: /* its answer to a size that overflows inside */
    case CUSOLVER_STATUS_NOT_SUPPORTED:
        return library_fail(STATUS_OPTION, "%s refuses this problem", name);
    default:
        return library_fail(STATUS_FAILED, "%s: cuSOLVER error %d", name, (int)result);
    }
}

static enum status invoke(void *handle, const struct solver_call *call, struct solver_work *work)
{
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    struct entry *entry = &entries[call->op];
    enum type type = call->a.type;
    const char *name = entry->names[type][!work->info];
    void *_Atomic *function = &entry->functions[type][!work->info];

    if (!*function)
        *function = dlsym(library, name);
    if (!*function)
        return library_fail(STATUS_OPTION, "cuSOLVER lacks %s", name);

    struct use use = {*function, handle, work, types[type], types[type_real(type)]};
    return translate(entry->call(&use, call), name);
}

static bool load(void)
{
    library = library_open("cusolver", library_cublas_version() - 1);
    if (!library)
        return false;

    __typeof__(&cusolverDnCreateParams) create_params = dlsym(library, "cusolverDnCreateParams");
    create = dlsym(library, "cusolverDnCreate");
    set_stream = dlsym(library, "cusolverDnSetStream");
    return create && set_stream && create_params &&
           create_params(&params) == CUSOLVER_STATUS_SUCCESS;
}

enum solver_state solver_state(void)
{
    return state;
}

static void load_once(void)
{
    state = load() ? SOLVER_LOADED : SOLVER_MISSING;
}

/* The one that goes with the loaded cuBLAS. Tries only once. */
static enum status solver_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_once);
    return state == SOLVER_LOADED ? STATUS_OK
                                  : library_fail(STATUS_NO_GPU, "no usable libcusolver was found");
}

/* Versions before CUDA 12.2 lack the switch, and their headers its type. */
static enum status make_repeatable(cusolverDnHandle_t handle)
{
    enum { DETERMINISTIC_RESULTS = 1 };
    static const char name[] = "cusolverDnSetDeterministicMode";
    cusolverStatus_t (*set_mode)(cusolverDnHandle_t, int) = dlsym(library, name);

    return set_mode ? translate(set_mode(handle, DETERMINISTIC_RESULTS), name) : STATUS_OK;
}

enum status solver_open(struct cuda_stream *stream, void **handle)
{
    enum status status = solver_load();

    if (status == STATUS_OK && !*handle) {
        cusolverDnHandle_t created = NULL;

        status = translate(create(&created), "cusolverDnCreate") ?: make_repeatable(created);
        if (status == STATUS_OK)
            *handle = created;
    }
    if (status != STATUS_OK)
        return status;
    return translate(set_stream(*handle, (cudaStream_t)stream), "cusolverDnSetStream");
}

enum status solver_measure(void *handle, const struct solver_call *call, struct solver_work *work)
{
    *work = (struct solver_work){0};
    return call->op == SOLVER_GETRS ? STATUS_OK : invoke(handle, call, work);
}

enum status solver_run(void *handle, const struct solver_call *call, struct solver_work work)
{
    return invoke(handle, call, &work);
}
