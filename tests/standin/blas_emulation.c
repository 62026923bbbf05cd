/* It sums only the leading bits in fixed point, so it shows that the calls are right and when they
 * fall back, and only a real card how accurate they are. It follows the manual in what the
 * environment overrides, and takes NaN and Inf for zero if it is allowed to. */
#include "blas_emulation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

enum { DEFAULT_MAX_BITS = 79, INFINITY_AND_NAN = 3 };

static int number_in(const char *variable, int otherwise)
{
    const char *text = getenv(variable);

    return text ? (int)strtol(text, NULL, 0) : otherwise;
}

static double manuals_workspace_bytes(const struct blas *gemm, int max_bits)
{
    double parts = type_parts(gemm->c.type), slices = (double)div_up(max_bits + 1, 8);
    double m = (double)round_up(gemm->c.rows, 1024), n = (double)round_up(gemm->c.cols, 1024);
    double factors = (m + n) * parts * ((double)round_up(gemm->a.cols, 128) * slices + 4);
    double sums =
        fmin(4 * m * n * parts * parts * slices, 0x1p32) * (double)div_up(gemm->a.cols, 8192);

    return 1.25 * (factors + sums) + 0x1p27;
}

struct emulated emulation_admit(cublasHandle_t handle, const struct blas *gemm)
{
    const struct emulation *set = &handle->emulation;
    bool is_on = number_in("CUBLAS_EMULATE_DOUBLE_PRECISION", set->is_on);
    bool is_eager = set->is_eager || !strcmp(getenv("CUBLAS_EMULATION_STRATEGY") ?: "", "eager");
    int mask = set->has_mask
                   ? set->mask
                   : number_in("CUBLAS_EMULATION_SPECIAL_VALUES_SUPPORT_MASK", INFINITY_AND_NAN);
    struct emulated call = {
        .is_wanted = handle->context->capability >= 80 && type_real(gemm->c.type) == TYPE_D &&
                     is_on && is_eager && STANDIN_LIBRARY_VERSION >= 13,
        .keeps_special_values = (mask & INFINITY_AND_NAN) == INFINITY_AND_NAN,
        .max_bits = set->max_bits ?: DEFAULT_MAX_BITS,
        .gemm = *gemm,
    };

    if (!call.is_wanted || !set->is_on)
        return call;
    STANDIN_REQUIRE(!getenv("CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT"));
    STANDIN_REQUIRE(set->workspace &&
                    set->workspace_bytes >= manuals_workspace_bytes(gemm, call.max_bits));
    standin_matrix(set->workspace, 1, 2, set->workspace_bytes - 1, 1); /* both ends */
    call.bits = set->bits ? standin_matrix(set->bits, 1, 1, 1, sizeof(int)) : NULL;
    return call;
}

/* So few that their sums of products are exact. */
enum { LEADING_BITS = 18 };

/* A factor with the inner dimension as its rows: whole = high + low, and size = |whole|. */
struct factor {
    struct matrix whole, high, low, size;
    double *largest; /* of each column */
    bool is_finite;
};

static struct matrix zeros(enum type type, int64_t rows, int64_t cols)
{
    void *data = calloc((size_t)(rows * cols + 1), (size_t)type_bytes(type));

    STANDIN_REQUIRE(data);
    return matrix_make(type, data, rows, cols, max_int(rows, 1));
}

static double leading(double value, int exponent)
{
    return ldexp(trunc(ldexp(value, LEADING_BITS - exponent)), exponent - LEADING_BITS);
}

static struct factor split(struct matrix m, bool is_left)
{
    int64_t depth = is_left ? m.cols : m.rows, count = is_left ? m.rows : m.cols;
    struct factor f = {zeros(m.type, depth, count),
                       zeros(m.type, depth, count),
                       zeros(m.type, depth, count),
                       zeros(TYPE_D, depth, count),
                       (double *)zeros(TYPE_D, count, 1).data,
                       true};

    for (int64_t j = 0; j < count; j++) {
        int exponent;

        for (int64_t k = 0; k < depth; k++) {
            struct scalar x = is_left ? matrix_element(m, j, k) : matrix_element(m, k, j);

            if (!isfinite(x.re) || !isfinite(x.im)) {
                f.is_finite = false;
                continue;
            }
            matrix_store(f.whole, k, j, x);
            matrix_store(f.size, k, j, SCALAR(scalar_size(x)));
            f.largest[j] = max_real(f.largest[j], scalar_size(x));
        }
        frexp(f.largest[j], &exponent);
        for (int64_t k = 0; k < depth; k++) {
            struct scalar x = matrix_load(f.whole, k, j);
            struct scalar high = {leading(x.re, exponent), leading(x.im, exponent)};

            matrix_store(f.high, k, j, high);
            matrix_store(f.low, k, j, scalar_minus(x, high));
        }
    }
    return f;
}

static void factor_free(struct factor f)
{
    void *blocks[] = {f.whole.data, f.high.data, f.low.data, f.size.data, f.largest};

    for (int i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

/* c += a' b */
static void add_product(struct matrix a, struct matrix b, struct matrix c)
{
    static const double one[] = {1, 0};
    void (*gemm)() = standin_cpu_routine(c.type, "gemm");
    int m = (int)c.rows, n = (int)c.cols, k = (int)a.rows, ld = (int)a.ld, ldc = (int)c.ld;

    gemm("T", "N", &m, &n, &k, one, a.data, &ld, b.data, &ld, one, c.data, &ldc);
}

/* The most bits that a sum needs: 53 below the sum of its terms' sizes. */
static int bits_needed(struct factor a, struct factor b)
{
    struct matrix sizes = zeros(TYPE_D, a.size.cols, b.size.cols);
    double span = 1;

    add_product(a.size, b.size, sizes);
    for (int64_t j = 0; j < sizes.cols; j++) {
        for (int64_t i = 0; i < sizes.rows; i++) {
            double size = matrix_load(sizes, i, j).re;

            span = size > 0 ? max_real(span, a.largest[i] * b.largest[j] / size) : span;
        }
    }
    free(sizes.data);
    return 53 + (int)ceil(log2(fmin(span, 0x1p1000)));
}

static void multiply(const struct blas *gemm, struct factor a, struct factor b)
{
    struct matrix c = gemm->c, high = zeros(c.type, c.rows, c.cols),
                  low = zeros(c.type, c.rows, c.cols);

    add_product(a.high, b.high, high);
    add_product(a.high, b.low, low);
    add_product(a.low, b.whole, low);
    for (int64_t j = 0; j < c.cols; j++) {
        for (int64_t i = 0; i < c.rows; i++) {
            struct scalar sum = scalar_plus(matrix_load(high, i, j), matrix_load(low, i, j));
            struct scalar old = scalar_is_zero(gemm->beta) ? SCALAR(0) : matrix_load(c, i, j);

            matrix_store(
                c, i, j,
                scalar_plus(scalar_times(gemm->alpha, sum), scalar_times(gemm->beta, old)));
        }
    }
    free(high.data);
    free(low.data);
}

bool emulation_compute(const struct emulated *call)
{
    if (!call->is_wanted)
        return false;

    struct factor a = split(call->gemm.a, true), b = split(call->gemm.b, false);
    int bits = bits_needed(a, b);
    bool serves =
        bits <= call->max_bits && ((a.is_finite && b.is_finite) || !call->keeps_special_values);

    if (serves)
        multiply(&call->gemm, a, b);
    if (serves && call->bits)
        *call->bits = bits;
    factor_free(a);
    factor_free(b);
    return serves;
}

#if STANDIN_LIBRARY_VERSION >= 13

static cublasStatus_t enter(const char *name, cublasHandle_t handle)
{
    return standin_call(name, handle->context) ? CUBLAS_STATUS_INTERNAL_ERROR
                                               : CUBLAS_STATUS_SUCCESS;
}

#define SET(member, value)                                                                         \
    (enter(__func__, handle) ?: (handle->emulation.member = (value), CUBLAS_STATUS_SUCCESS))

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    STANDIN_REQUIRE(mode == CUBLAS_DEFAULT_MATH || mode == CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH);
    return SET(is_on, mode != CUBLAS_DEFAULT_MATH);
}

cublasStatus_t cublasSetEmulationStrategy(cublasHandle_t handle,
                                          cublasEmulationStrategy_t emulationStrategy)
{
    STANDIN_REQUIRE(emulationStrategy <= CUBLAS_EMULATION_STRATEGY_EAGER);
    return SET(is_eager, emulationStrategy == CUBLAS_EMULATION_STRATEGY_EAGER);
}

cublasStatus_t cublasSetEmulationSpecialValuesSupport(cublasHandle_t handle,
                                                      cudaEmulationSpecialValuesSupport mask)
{
    return SET(mask, (int)mask)
               ?: SET(has_mask, mask != CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_DEFAULT);
}

cublasStatus_t
cublasSetFixedPointEmulationMantissaControl(cublasHandle_t handle,
                                            cudaEmulationMantissaControl mantissaControl)
{
    STANDIN_REQUIRE(mantissaControl == CUDA_EMULATION_MANTISSA_CONTROL_DYNAMIC);
    return enter(__func__, handle);
}

cublasStatus_t cublasSetFixedPointEmulationMaxMantissaBitCount(cublasHandle_t handle,
                                                               int maxMantissaBitCount)
{
    STANDIN_REQUIRE(maxMantissaBitCount >= 0);
    return SET(max_bits, maxMantissaBitCount);
}

cublasStatus_t cublasSetFixedPointEmulationMantissaBitCountPointer(cublasHandle_t handle,
                                                                   int *mantissaBitCount)
{
    return SET(bits, mantissaBitCount);
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes)
{
    STANDIN_REQUIRE((uintptr_t)workspace % 256 == 0);
    return SET(workspace, workspace) ?: SET(workspace_bytes, (int64_t)workspaceSizeInBytes);
}

#endif
