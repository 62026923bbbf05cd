#include "cuda/tensor.h"

#include <cublas_v2.h>
#include <dlfcn.h>

#include "cuda/library.h"
#include "cuda/split.h"

__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "split_image:\n"
        ".incbin \"" LIFTBLAS_SPLIT_IMAGE "\"\n"
        ".popsection");
extern const char split_image[] __attribute__((visibility("hidden")));

static __typeof__(cublasGemmEx) *gemm_ex;

enum status tensor_load(struct cuda_kernel **kernel)
{
    int version;

    gemm_ex = dlsym(library_cublas(&version), "cublasGemmEx");
    return gemm_ex ? library_load_kernel(split_image, "liftblas_split", kernel) : STATUS_OPTION;
}

static int reals(enum type type)
{
    return type_is_complex(type) ? 2 : 1;
}

static int padded_depth(struct matrix factor)
{
    return (int)round_up(factor.cols * reals(factor.type), SPLIT_TILE);
}

int64_t tensor_row_bytes(struct matrix factor, bool is_left)
{
    return (int64_t)sizeof(uint16_t) * SPLIT_TERMS * padded_depth(factor) *
           (is_left ? reals(factor.type) : 1);
}

enum status tensor_split(struct cuda_kernel *kernel, struct matrix factor, bool is_left, void *twin,
                         int *unfit, struct cuda_stream *stream)
{
    int64_t parts = reals(factor.type);
    struct split_job job = {
        .source = (const float *)factor.data,
        .twin = twin,
        .row_step = parts * (factor.trans ? factor.ld : 1),
        .k_step = parts * (factor.trans ? 1 : factor.ld),
        .rows = (int)(factor.rows * (is_left ? parts : 1)),
        .depth = (int)(factor.cols * parts),
        .padded_depth = padded_depth(factor),
        .is_left = is_left,
        .is_complex = parts == 2,
        .conj = factor.conj,
    };

    job.unfit = unfit;
    return library_launch(kernel, (unsigned)div_up(job.rows, SPLIT_TILE),
                          (unsigned)job.padded_depth / SPLIT_TILE, SPLIT_THREADS, &job, stream);
}

enum status tensor_multiply(struct cuda_blas *blas, const struct blas *call, const void *left,
                            const void *right)
{
    const float alpha = (float)call->alpha.re, beta = (float)call->beta.re;
    int parts = reals(call->c.type), depth = SPLIT_TERMS * padded_depth(call->a);

    return library_cublas_status(
        gemm_ex((cublasHandle_t)blas, CUBLAS_OP_T, CUBLAS_OP_N, parts * (int)call->c.rows,
                (int)call->c.cols, depth, &alpha, left, CUDA_R_16BF, depth, right, CUDA_R_16BF,
                depth, &beta, call->c.data, CUDA_R_32F, parts * (int)call->c.ld, CUBLAS_COMPUTE_32F,
                CUBLAS_GEMM_DEFAULT),
        "BF16 gemm");
}
