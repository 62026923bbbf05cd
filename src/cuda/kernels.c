#include "cuda/kernels.h"

#include <cublas_v2.h>
#include <dlfcn.h>

#include "cuda/library.h"
#include "cuda/mirror.h"
#include "cuda/split.h"

__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "kernels_image:\n"
        ".incbin \"" LIFTBLAS_KERNELS "\"\n"
        ".popsection");
extern const char kernels_image[] __attribute__((visibility("hidden")));

static __typeof__(cublasGemmEx) *gemm_ex;

enum status kernels_load(const struct cuda_card *card, struct cuda_kernels *kernels)
{
    struct cuda_module *module = NULL;
    int version;

    gemm_ex = dlsym(library_cublas(&version), "cublasGemmEx");

    enum status status = library_load_module(kernels_image, &module)
                             ?: library_find_kernel(module, "liftblas_mirror", &kernels->mirror);
    if (status == STATUS_OK && card->major >= 8 && gemm_ex)
        status = library_find_kernel(module, "liftblas_split", &kernels->split);
    return status;
}

enum status kernels_mirror(struct cuda_kernel *kernel, struct matrix lower, bool hermitian,
                           struct cuda_stream *stream)
{
    struct mirror_job job = {
        .x = (uint32_t *)lower.data,
        .row_step = lower.trans ? lower.ld : 1,
        .col_step = lower.trans ? 1 : lower.ld,
        .rows = (int)lower.rows,
        .cols = (int)lower.cols,
        .words = (int)(type_bytes(lower.type) / (int)sizeof(uint32_t)),
        .hermitian = hermitian,
    };

    return library_launch(kernel, (unsigned)div_up(job.rows, MIRROR_TILE),
                          (unsigned)div_up(job.cols, MIRROR_TILE), MIRROR_THREADS, &job, stream);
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
    void *mapped = NULL;
    enum status status = library_map_pinned(unfit, &mapped);

    job.unfit = mapped;
    return status
               ?: library_launch(kernel, (unsigned)div_up(job.rows, SPLIT_TILE),
                                 (unsigned)job.padded_depth / SPLIT_TILE, SPLIT_THREADS, &job,
                                 stream);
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
