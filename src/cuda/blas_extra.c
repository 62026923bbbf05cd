#include "cuda/blas_extra.h"

#include <cublas_v2.h>
#include <dlfcn.h>

#include "cuda/library.h"

/* A function in its four types, which take the same arguments but for the pointers' types. */
struct entry {
    const char *names[TYPE_COUNT];
    void *functions[TYPE_COUNT];
};

#define NAMES(rest) .names = {"cublasS" rest, "cublasD" rest, "cublasC" rest, "cublasZ" rest}

static void *find(struct entry *entry, enum type type)
{
    int version;

    if (!entry->functions[type])
        entry->functions[type] = dlsym(library_cublas(&version), entry->names[type]);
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

static cublasOperation_t operation(struct matrix m)
{
    if (!m.trans)
        return CUBLAS_OP_N;
    return m.conj ? CUBLAS_OP_C : CUBLAS_OP_T;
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
    int64_t count = m.rows * m.cols * (type_is_complex(m.type) ? 2 : 1);
    union element result = {0};
    enum status status = CALL(&entries[measure], cublasDasum_v2_64, real, blas, count,
                              (void *)m.data, 1, result.twice);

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
    union element alpha;
    union element beta;

    scalar_store(c.type, times, &alpha);
    scalar_store(c.type, SCALAR(matrix_is_empty(b) ? 0 : 1), &beta);
    if (matrix_is_empty(b)) /* not read, but its leading dimension is checked */
        b = c;
    return CALL(&entry, cublasDgeam_64, c.type, blas, operation(a), operation(b), c.rows, c.cols,
                alpha.twice, (void *)a.data, a.ld, beta.twice, (void *)b.data, b.ld, (void *)c.data,
                c.ld);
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
