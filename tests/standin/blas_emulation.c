/* It sums in long double and not in fixed point, so it shows that the calls are right and when they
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
    const char *strategy = getenv("CUBLAS_EMULATION_STRATEGY");
    int mask = set->has_mask
                   ? set->mask
                   : number_in("CUBLAS_EMULATION_SPECIAL_VALUES_SUPPORT_MASK", INFINITY_AND_NAN);
    struct emulated call = {
        .is_wanted = STANDIN_LIBRARY_VERSION >= 13 && handle->context->capability >= 80 &&
                     type_real(gemm->c.type) == TYPE_D && is_on &&
                     (set->is_eager || (strategy && !strcmp(strategy, "eager"))),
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

/* A factor's rows or columns, one after the other. */
struct lines {
    struct scalar *values;
    double *largest;
    bool is_finite;
};

static struct lines gather(struct matrix m, bool by_rows)
{
    int64_t count = by_rows ? m.rows : m.cols, length = by_rows ? m.cols : m.rows;
    struct lines lines = {calloc((size_t)(count * length + 1), sizeof *lines.values),
                          calloc((size_t)count + 1, sizeof *lines.largest), true};

    STANDIN_REQUIRE(lines.values && lines.largest);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t k = 0; k < length; k++) {
            struct scalar x = by_rows ? matrix_element(m, i, k) : matrix_element(m, k, i);
            bool is_finite = isfinite(x.re) && isfinite(x.im);

            lines.is_finite &= is_finite;
            lines.values[i * length + k] = is_finite ? x : SCALAR(0);
            lines.largest[i] = fmax(lines.largest[i], is_finite ? scalar_size(x) : 0);
        }
    }
    return lines;
}

/* Writes alpha a b + beta c. Returns the most bits that a sum needs: 53 below its largest term. */
static int multiply(const struct blas *gemm, struct lines a, struct lines b, struct scalar *results)
{
    int64_t depth = gemm->a.cols;
    bool is_complex = type_is_complex(gemm->c.type);
    double span = 1;

    for (int64_t j = 0; j < gemm->c.cols; j++) {
        for (int64_t i = 0; i < gemm->c.rows; i++) {
            const struct scalar *x = a.values + i * depth, *y = b.values + j * depth;
            long double re = 0, im = 0;
            double term = 0;

            for (int64_t k = 0; k < depth; k++) {
                re += (long double)x[k].re * y[k].re;
                term = max_real(term, scalar_size(x[k]) * scalar_size(y[k]));
                if (is_complex) {
                    re -= (long double)x[k].im * y[k].im;
                    im += (long double)x[k].re * y[k].im + (long double)x[k].im * y[k].re;
                }
            }
            *results = scalar_times(gemm->alpha, (struct scalar){(double)re, (double)im});
            if (!scalar_is_zero(gemm->beta))
                *results =
                    scalar_plus(*results, scalar_times(gemm->beta, matrix_load(gemm->c, i, j)));
            results++;
            span = term > 0 ? max_real(span, a.largest[i] * b.largest[j] / term) : span;
        }
    }
    return 53 + (int)ceil(log2(fmin(span, 0x1p1000)));
}

bool emulation_compute(const struct emulated *call)
{
    if (!call->is_wanted)
        return false;

    struct matrix c = call->gemm.c;
    struct lines a = gather(call->gemm.a, true), b = gather(call->gemm.b, false);
    struct scalar *results = calloc((size_t)(c.rows * c.cols + 1), sizeof *results);

    STANDIN_REQUIRE(results);

    int bits = multiply(&call->gemm, a, b, results);
    bool serves =
        bits <= call->max_bits && ((a.is_finite && b.is_finite) || !call->keeps_special_values);

    for (int64_t i = 0; serves && i < c.rows * c.cols; i++)
        matrix_store(c, i % c.rows, i / c.rows, results[i]);
    if (serves && call->bits)
        *call->bits = bits;
    free(results);
    free(a.values);
    free(a.largest);
    free(b.values);
    free(b.largest);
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
