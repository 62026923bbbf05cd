#include <cublas_v2.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/cuda.h"
#include "cuda/library.h"

/* The four types of a routine differ only in what their pointers point to. */
typedef const void *in;
typedef cublasHandle_t handle;
typedef cublasOperation_t op;
typedef cublasFillMode_t fill;
typedef cublasSideMode_t side;
typedef cublasDiagType_t diag;

union routine {
    void *address;
    cublasStatus_t (*gemm)(handle, op, op, int, int, int, in, in, int, in, int, in, void *, int);
    cublasStatus_t (*symm)(handle, side, fill, int, int, in, in, int, in, int, in, void *, int);
    cublasStatus_t (*syrk)(handle, fill, op, int, int, in, in, int, in, void *, int);
    cublasStatus_t (*syr2k)(handle, fill, op, int, int, in, in, int, in, int, in, void *, int);
    cublasStatus_t (*trmm)(handle, side, fill, op, diag, int, int, in, in, int, in, int, void *,
                           int);
    cublasStatus_t (*trsm)(handle, side, fill, op, diag, int, int, in, in, int, void *, int);
};

static struct {
    void *library;
    int version;
    __typeof__(cublasCreate_v2) *create;
    __typeof__(cublasSetStream_v2) *set_stream;
    __typeof__(cublasGetStatusName) *status_name;
    __typeof__(cublasGemmEx) *gemm_ex;
    union routine routines[BLAS_OP_COUNT][TYPE_COUNT];
} cublas;

int library_cublas_version(void)
{
    return cublas.version;
}

enum status library_cublas_status(int result, const char *name)
{
    if (result == CUBLAS_STATUS_SUCCESS)
        return STATUS_OK;
    return library_fail(result == CUBLAS_STATUS_ALLOC_FAILED ? STATUS_NO_MEMORY : STATUS_FAILED,
                        "cuBLAS %s: %s", name, cublas.status_name((cublasStatus_t)result));
}

void *library_cublas_function(const char *name)
{
    return dlsym(cublas.library, name);
}

enum status library_cublas_set(struct cuda_blas *blas, const char *name, int value)
{
    int (*set)(struct cuda_blas *, int) = library_cublas_function(name);

    return set ? library_cublas_status(set(blas, value), name)
               : library_fail(STATUS_OPTION, "cuBLAS lacks %s", name);
}

int cuda_blas_version(void)
{
    __typeof__(&cublasGetProperty) get = library_cublas_function("cublasGetProperty");
    int version = 0;

    for (libraryPropertyType part = MAJOR_VERSION; get && part <= PATCH_LEVEL; part++) {
        int number = 0;

        get(part, &number);
        version = 100 * version + number;
    }
    return version;
}

static bool is_on(const char *variable)
{
    const char *value = getenv(variable);

    return value && value[0] && strcmp(value, "0") != 0;
}

const char *cuda_precision_override(enum type type)
{
    static const char tf32[] = "NVIDIA_TF32_OVERRIDE";
    static const char fixed_bits[] = LIBRARY_FIXED_BITS_VARIABLE;

    if (type_real(type) == TYPE_S)
        return is_on(tf32) ? tf32 : NULL;
    /* Left to itself, the emulation takes as many bits as the data need. */
    return is_on("CUBLAS_EMULATE_DOUBLE_PRECISION") && getenv(fixed_bits) ? fixed_bits : NULL;
}

static bool find_routines(void *library)
{
    cublas.create = dlsym(library, "cublasCreate_v2");
    cublas.set_stream = dlsym(library, "cublasSetStream_v2");
    cublas.status_name = dlsym(library, "cublasGetStatusName");
    cublas.gemm_ex = dlsym(library, "cublasGemmEx");

    bool complete = cublas.create && cublas.set_stream && cublas.status_name && cublas.gemm_ex;
    for (enum blas_op routine = 0; routine < BLAS_OP_COUNT; routine++) {
        for (enum type type = blas_is_hermitian(routine) ? TYPE_C : 0; type < TYPE_COUNT; type++) {
            char name[32];

            snprintf(name, sizeof name, "cublas%c%s_v2", "SDCZ"[type],
                     blas_name(routine == BLAS_GEMMT ? BLAS_GEMM : routine));
            complete &= (cublas.routines[routine][type].address = dlsym(library, name)) != NULL;
        }
    }
    return complete;
}

enum status cuda_blas_load(int oldest_capability)
{
    if (cublas.library)
        return STATUS_OK;

    /* CUDA 13 dropped the cards before compute capability 7.5. */
    int newest = cuda_driver_version() >= 13000 && oldest_capability >= 75 ? 13 : 12;
    for (int version = newest; version >= 12; version--) {
        void *library = library_open("cublas", version);

        if (library && find_routines(library)) {
            cublas.library = library;
            cublas.version = version;
            return STATUS_OK;
        }
    }
    return library_fail(STATUS_NO_GPU, "libcublas.so.%d was not found; install it or set CUDA_HOME",
                        newest);
}

/* The environment can turn the emulations on for any handle, and make them drop NaN and Inf. It
 * overrides the default mask, but not one that names the two. */
static enum status keep_special_values(struct cuda_blas *blas)
{
    enum { INFINITY_AND_NAN = 3 };
    static const char name[] = "cublasSetEmulationSpecialValuesSupport";

    return library_cublas_function(name) ? library_cublas_set(blas, name, INFINITY_AND_NAN)
                                         : STATUS_OK;
}

enum status cuda_blas_open(struct cuda_stream *stream, struct cuda_blas **blas)
{
    enum status status =
        *blas ? STATUS_OK : library_cublas_status(cublas.create((handle *)blas), "create");

    return status
               ?: library_cublas_status(cublas.set_stream((handle)*blas, (cudaStream_t)stream), "set stream") ?: keep_special_values(*blas);
}

static op operation(char letter)
{
    if (letter == 'N')
        return CUBLAS_OP_N;
    return letter == 'T' ? CUBLAS_OP_T : CUBLAS_OP_C;
}

enum status cuda_blas_run(struct cuda_blas *blas, const struct blas *call)
{
    struct blas_flat f = blas_flatten(call);
    union routine routine = cublas.routines[call->op][call->c.type];
    handle h = (handle)blas;
    side at = f.side == 'L' ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
    fill uplo = f.uplo == 'U' ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    diag unit = f.diag == 'U' ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    op transa = operation(f.transa), transb = operation(f.transb);
    int m = (int)f.m, n = (int)f.n, k = (int)f.k;
    int lda = (int)f.a.ld, ldb = (int)f.b.ld, ldc = (int)f.c.ld;
    in alpha = &f.alpha, beta = &f.beta, a = f.a.data, b = f.b.data;
    void *c = f.c.data;
    cublasStatus_t result;

    if ((f.m | f.n | f.k | f.a.ld | f.b.ld | f.c.ld) > INT32_MAX)
        return STATUS_OPTION;

    /* BLAS solves for alpha c. cuBLAS applies alpha last, and on the way can overflow or lose
     * digits to underflow where BLAS does not. */
    if (call->op == BLAS_TRSM && (__builtin_fabs(call->alpha.re) != 1 || call->alpha.im != 0)) {
        enum status status = cuda_blas_scale(blas, scalar_load(f.c.type, alpha), f.c);

        if (status != STATUS_OK)
            return status;
        scalar_store(f.c.type, SCALAR(1), &f.alpha);
    }
    if (blas_is_symm(call->op))
        result = routine.symm(h, at, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);
    else if (blas_is_rank_k(call->op))
        result = routine.syrk(h, uplo, transa, n, k, alpha, a, lda, beta, c, ldc);
    else if (blas_is_rank_2k(call->op))
        result = routine.syr2k(h, uplo, transa, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    else if (call->op == BLAS_TRMM)
        result = routine.trmm(h, at, uplo, transa, unit, m, n, alpha, a, lda, b, ldb, c, ldc);
    else if (call->op == BLAS_TRSM)
        result = routine.trsm(h, at, uplo, transa, unit, m, n, alpha, a, lda, c, ldc);
    else
        result = routine.gemm(h, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    return library_cublas_status(result, blas_name(call->op));
}

enum status cuda_blas_gemm_bf16(struct cuda_blas *blas, int depth, float alpha, const void *a,
                                const void *b, float beta, struct matrix c)
{
    return library_cublas_status(cublas.gemm_ex((handle)blas, CUBLAS_OP_T, CUBLAS_OP_N, (int)c.rows,
                                                (int)c.cols, depth, &alpha, a, CUDA_R_16BF, depth,
                                                b, CUDA_R_16BF, depth, &beta, c.data, CUDA_R_32F,
                                                (int)c.ld, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
                                 "BF16 gemm");
}

/* A function in its four types, which take the same arguments but for the pointers' types. */
struct entry {
    const char *names[TYPE_COUNT];
    void *_Atomic functions[TYPE_COUNT];
};

#define NAMES(rest) .names = {"cublasS" rest, "cublasD" rest, "cublasC" rest, "cublasZ" rest}

static void *find(struct entry *entry, enum type type)
{
    if (!entry->functions[type])
        entry->functions[type] = dlsym(cublas.library, entry->names[type]);
    return entry->functions[type];
}

/* `model` is the double form of the entry's function. */
#define CALL(entry, model, type, blas, ...)                                                        \
    (find(entry, type) ? library_cublas_status(((__typeof__(&(model)))find(entry, type))(          \
                                                   (cublasHandle_t)(blas), __VA_ARGS__),           \
                                               (entry)->names[type])                               \
                       : library_fail(STATUS_OPTION, "cuBLAS lacks %s", (entry)->names[type]))

static int64_t stride(struct matrix vector)
{
    return vector.trans ? vector.ld : 1;
}

enum status cuda_blas_measure(struct cuda_blas *blas, enum measure measure, struct matrix m,
                              double *value)
{
    static struct entry entries[] = {
        [MEASURE_SUM] = {NAMES("asum_v2_64")},
        [MEASURE_NORM] = {NAMES("nrm2_v2_64")},
    };
    /* Both are the same for a complex matrix as for the list of its real and imaginary parts. */
    enum type real = type_real(m.type);
    int64_t count = m.rows * m.cols * type_parts(m.type);
    union element result = {0};
    enum status status = CALL(&entries[measure], cublasDasum_v2_64, real, blas, count,
                              (void *)m.data, 1, result.fp64);

    *value = scalar_load(real, &result).re;
    return status;
}

enum status cuda_blas_copy_vector(struct cuda_blas *blas, struct matrix from, struct matrix to,
                                  bool reversed)
{
    static struct entry entry = {NAMES("copy_v2_64")};

    return CALL(&entry, cublasDcopy_v2_64, to.type, blas, to.rows, (void *)from.data,
                reversed ? -stride(from) : stride(from), (void *)to.data, stride(to));
}

/* c = times a + b */
static enum status combine(struct cuda_blas *blas, struct scalar times, struct matrix a,
                           struct matrix b, struct matrix c)
{
    static struct entry entry = {NAMES("geam_64")};
    union element alpha, beta;

    scalar_store(c.type, times, &alpha);
    scalar_store(c.type, SCALAR(matrix_is_empty(b) ? 0 : 1), &beta);
    if (matrix_is_empty(b)) /* not read, but its leading dimension is checked */
        b = c;
    return CALL(&entry, cublasDgeam_64, c.type, blas, operation(matrix_trans_letter(a)),
                operation(matrix_trans_letter(b)), c.rows, c.cols, alpha.fp64, (void *)a.data, a.ld,
                beta.fp64, (void *)b.data, b.ld, (void *)c.data, c.ld);
}

enum status cuda_blas_add(struct cuda_blas *blas, struct matrix a, struct matrix b, struct matrix c)
{
    return combine(blas, SCALAR(1), a, b, c);
}

enum status cuda_blas_scale(struct cuda_blas *blas, struct scalar alpha, struct matrix m)
{
    return combine(blas, alpha, m, (struct matrix){0}, m);
}

enum status cuda_blas_scale_rows(struct cuda_blas *blas, struct matrix factors, struct matrix from,
                                 struct matrix to)
{
    static struct entry entry = {NAMES("dgmm_64")};
    struct matrix stored = matrix_storage(to);

    return CALL(&entry, cublasDdgmm_64, to.type, blas,
                to.trans ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT, stored.rows, stored.cols,
                (void *)from.data, from.ld, (void *)factors.data, stride(factors), (void *)to.data,
                to.ld);
}

/* With atomics, which a handle does not allow unless it is asked to, symv and hemv would not repeat
 * their results. */
enum status cuda_blas_run_level2(struct cuda_blas *blas, const struct blas *call)
{
    static struct entry gemv = {NAMES("gemv_v2_64")}, trmv = {NAMES("trmv_v2_64")},
                        trsv = {NAMES("trsv_v2_64")},
                        symv = {.names = {"cublasSsymv_v2_64", "cublasDsymv_v2_64",
                                          "cublasChemv_v2_64", "cublasZhemv_v2_64"}};
    struct matrix a = matrix_storage(call->a);
    op trans = operation(matrix_trans_letter(call->a));
    fill uplo = a.shape == SHAPE_UPPER ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    void *x = call->b.data, *y = call->c.data;
    union element alpha, beta;

    if (blas_is_triangular(call->op))
        return CALL(call->op == BLAS_TRMM ? &trmv : &trsv, cublasDtrmv_v2_64, a.type, blas, uplo,
                    trans, call->unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, a.rows,
                    (void *)a.data, a.ld, y, 1);
    scalar_store(a.type, call->alpha, &alpha);
    scalar_store(a.type, call->beta, &beta);
    if (blas_is_symm(call->op))
        return CALL(&symv, cublasDsymv_v2_64, a.type, blas, uplo, a.rows, alpha.fp64,
                    (void *)a.data, a.ld, x, 1, beta.fp64, y, 1);
    return CALL(&gemv, cublasDgemv_v2_64, a.type, blas, trans, a.rows, a.cols, alpha.fp64,
                (void *)a.data, a.ld, x, 1, beta.fp64, y, 1);
}
