#include "cuda/kernels.h"

#include <cublas_v2.h>

#include "cuda/library.h"
#include "cuda/split.h"
#include "cuda/symmetrize.h"

__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "kernels_image:\n"
        ".incbin \"" LIFTBLAS_KERNELS "\"\n"
        ".popsection");
extern const char kernels_image[] __attribute__((visibility("hidden")));

static __typeof__(cublasGemmEx) *gemm_ex;

const struct cuda_kernels *kernels_load(const struct cuda_card *card, struct cuda_kernels *kernels)
{
    struct cuda_module *module = NULL;

    if (kernels->tried)
        return kernels;
    kernels->tried = true;
    gemm_ex = library_cublas_function("cublasGemmEx");

    enum status status =
        library_load_module(kernels_image, &module)
            ?: library_find_kernel(module, "liftblas_symmetrize", &kernels->symmetrize);
    if (status == STATUS_OK && card->major >= 8 && gemm_ex)
        library_find_kernel(module, "liftblas_split", &kernels->split);
    return kernels;
}

enum status kernels_symmetrize(struct cuda_kernel *kernel, struct matrix lower, bool hermitian,
                               struct cuda_stream *stream)
{
    struct symmetrize_job job = {
        .x = (uint32_t *)lower.data,
        .row_step = lower.trans ? lower.ld : 1,
        .col_step = lower.trans ? 1 : lower.ld,
        .rows = (int)lower.rows,
        .cols = (int)lower.cols,
        .words = (int)(type_bytes(lower.type) / (int)sizeof(uint32_t)),
        .hermitian = hermitian,
    };

    return library_launch(kernel, (unsigned)div_up(job.rows, SYMMETRIZE_TILE),
                          (unsigned)div_up(job.cols, SYMMETRIZE_TILE), SYMMETRIZE_THREADS, &job,
                          stream);
}

static int padded_depth(struct matrix factor)
{
    return (int)round_up(factor.cols * type_parts(factor.type), SPLIT_TILE);
}

int64_t kernels_split_row_bytes(struct matrix factor, bool is_left)
{
    return (int64_t)sizeof(uint16_t) * SPLIT_TERMS * padded_depth(factor) *
           (is_left ? type_parts(factor.type) : 1);
}

enum status kernels_split(struct cuda_kernel *kernel, struct matrix factor, bool is_left,
                          void *split, int *unfit, struct cuda_stream *stream)
{
    int64_t parts = type_parts(factor.type);
    struct split_job job = {
        .source = (const float *)factor.data,
        .split = split,
        .row_step = parts * (factor.trans ? factor.ld : 1),
        .k_step = parts * (factor.trans ? 1 : factor.ld),
        .rows = (int)(factor.rows * (is_left ? parts : 1)),
        .depth = (int)(factor.cols * parts),
        .padded_depth = padded_depth(factor),
        .is_left = is_left,
        .is_complex = parts == 2,
        .conj = factor.conj,
    };
    void *mapped = NULL;
    enum status status = library_map_pinned(unfit, &mapped);

    job.unfit = mapped;
    return status
               ?: library_launch(kernel, (unsigned)div_up(job.rows, SPLIT_TILE),
                                 (unsigned)job.padded_depth / SPLIT_TILE, SPLIT_THREADS, &job,
                                 stream);
}

enum status kernels_multiply_splits(struct cuda_blas *blas, const struct blas *call,
                                    const void *left, const void *right)
{
    const float alpha = (float)call->alpha.re, beta = (float)call->beta.re;
    int parts = type_parts(call->c.type), depth = SPLIT_TERMS * padded_depth(call->a);

    return library_cublas_status(
        gemm_ex((cublasHandle_t)blas, CUBLAS_OP_T, CUBLAS_OP_N, parts * (int)call->c.rows,
                (int)call->c.cols, depth, &alpha, left, CUDA_R_16BF, depth, right, CUDA_R_16BF,
                depth, &beta, call->c.data, CUDA_R_32F, parts * (int)call->c.ld, CUBLAS_COMPUTE_32F,
                CUBLAS_GEMM_DEFAULT),
        "BF16 gemm");
}
