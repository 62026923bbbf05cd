/* Earlier headers lack the emulation's calls and constants, so they are spelled out here. */
#include "cuda/emulation.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/library.h"

enum { FP64_EMULATED_FIXEDPOINT_MATH = 8, STRATEGY_EAGER = 2, MANTISSA_CONTROL_DYNAMIC = 0 };

/* NVIDIA's default. With the sign, that is ten slices of 8 bits. */
enum { MAX_BITS = 79, MAX_SLICES = (MAX_BITS + 1) / 8 };

/* The start of the workspace is where cuBLAS writes how many bits it took. */
enum { BITS_BYTES = 256, NO_BITS = -1 };

static struct {
    int (*_Atomic set_workspace)(struct cuda_blas *blas, void *workspace, size_t bytes);
    int (*_Atomic set_bits_pointer)(struct cuda_blas *blas, int *bits);
} cublas;

static const char *wanted_for(enum type type)
{
    return getenv(type_real(type) == TYPE_S ? "CUBLAS_EMULATE_SINGLE_PRECISION"
                                            : "CUBLAS_EMULATE_DOUBLE_PRECISION");
}

bool emulation_is_imposed(enum type type)
{
    const char *wanted = wanted_for(type);

    return wanted && *wanted && strcmp(wanted, "0") != 0;
}

bool emulation_is_possible(const struct cuda_card *card)
{
    const char *wanted = wanted_for(TYPE_D);

    /* On cards with tensor memory it can corrupt results beside other kernels, says NVIDIA. */
    bool is_safe = card->major != 10 && card->major != 11;

    return card->major >= 8 && is_safe && cuda_driver_version() >= 13000 &&
           !(wanted && !strcmp(wanted, "0")) && !getenv(LIBRARY_FIXED_BITS_VARIABLE);
}

enum status emulation_open(struct cuda_stream *stream, struct cuda_blas **blas)
{
    cublas.set_workspace = library_cublas_function("cublasSetWorkspace_v2");
    cublas.set_bits_pointer =
        library_cublas_function("cublasSetFixedPointEmulationMantissaBitCountPointer");
    if (!cublas.set_workspace || !cublas.set_bits_pointer)
        return library_fail(STATUS_OPTION, "this cuBLAS cannot emulate FP64");
    return cuda_blas_open(stream, blas)
        ?: library_cublas_set(*blas, "cublasSetMathMode", FP64_EMULATED_FIXEDPOINT_MATH)
        ?: library_cublas_set(*blas, "cublasSetEmulationStrategy", STRATEGY_EAGER)
        ?: library_cublas_set(*blas, "cublasSetFixedPointEmulationMantissaControl", MANTISSA_CONTROL_DYNAMIC)
        ?: library_cublas_set(*blas, "cublasSetFixedPointEmulationMaxMantissaBitCount", MAX_BITS);
}

/* The bound in cuBLAS's manual. With less, cuBLAS would allocate for itself, outside `gpu_memory`.
 * The search for the bits needs less than the product, and uses the same memory. */
int64_t emulation_workspace_bytes(enum type type, int64_t rows, int64_t cols, int64_t depth)
{
    int64_t m = round_up(rows, 1024) * type_parts(type),
            n = round_up(cols, 1024) * type_parts(type);
    int64_t slices = (m + n) * round_up(depth, 128) * MAX_SLICES, scales = 4 * (m + n);
    int64_t sums = 4 * m * n * MAX_SLICES * div_up(depth, 8192);

    return BITS_BYTES + (slices + scales + sums) / 4 * 5 + 128 * MIB;
}

enum status emulation_run(struct cuda_blas *blas, struct cuda_stream *stream,
                          const struct blas *gemm, char *workspace, int *bits)
{
    struct matrix on_host = matrix_make(TYPE_S, bits, 1, 1, 1);
    struct matrix on_card = matrix_make(TYPE_S, workspace, 1, 1, 1);
    int64_t bytes =
        emulation_workspace_bytes(gemm->c.type, gemm->c.rows, gemm->c.cols, gemm->a.cols);
    enum status status =
        library_cublas_status(
            cublas.set_workspace(blas, workspace + BITS_BYTES, (size_t)(bytes - BITS_BYTES)),
            "set workspace")
            ?: library_cublas_status(cublas.set_bits_pointer(blas, (int *)workspace),
                                     "set bits pointer");

    if (!bits)
        return status ?: cuda_blas_run(blas, gemm);
    *bits = NO_BITS;
    return status ?: cuda_copy(on_host, on_card, stream) ?: cuda_blas_run(blas, gemm)
                  ?: cuda_copy(on_card, on_host, stream);
}

bool emulation_fell_back(int bits)
{
    return bits < 0 || bits > MAX_BITS;
}
