/* cublasGemmEx, for BF16 factors and a float result. It rounds to nearest where the tensor cores
 * truncate, so it shows that a split is right, and only a real card how accurate. */
#include <cublas_v2.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

struct call {
    int m, n, k, ldc, adder_bits;
    float alpha, beta;
    const uint16_t *a, *b;
    float *c;
};

static float *widen(const uint16_t *from, int64_t count)
{
    uint32_t *bits = malloc((size_t)count * sizeof *bits);

    STANDIN_REQUIRE(bits);
    for (int64_t i = 0; i < count; i++)
        bits[i] = (uint32_t)from[i] << 16;
    return (float *)bits;
}

static void run(void *closure)
{
    const struct call *call = closure;
    float *a = widen(call->a, (int64_t)call->m * call->k);
    float *b = widen(call->b, (int64_t)call->n * call->k);
    void (*sgemm)() = standin_cpu("sgemm_");

    sgemm("T", "N", &call->m, &call->n, &call->k, &call->alpha, a, &call->k, b, &call->k,
          &call->beta, call->c, &call->ldc);
    for (int64_t j = 0; j < call->n && call->adder_bits < 24; j++) {
        for (int64_t i = 0; i < call->m; i++)
            ((uint32_t *)call->c)[i + j * call->ldc] &= ~0U << (24 - call->adder_bits);
    }
    free(a);
    free(b);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo)
{
    STANDIN_REQUIRE(transa == CUBLAS_OP_T && transb == CUBLAS_OP_N && lda == k && ldb == k);
    STANDIN_REQUIRE(Atype == CUDA_R_16BF && Btype == CUDA_R_16BF && Ctype == CUDA_R_32F);
    STANDIN_REQUIRE(computeType == CUBLAS_COMPUTE_32F && algo == CUBLAS_GEMM_DEFAULT && ldc >= m);
    if (standin_call(__func__, handle->context) != CUDA_SUCCESS)
        return CUBLAS_STATUS_EXECUTION_FAILED;

    struct call call = {
        .m = m,
        .n = n,
        .k = k,
        .ldc = ldc,
        .adder_bits = (int)handle->context->adder_bits,
        .alpha = *(const float *)alpha,
        .beta = *(const float *)beta,
        .a = standin_matrix(A, k, m, lda, sizeof(uint16_t)),
        .b = standin_matrix(B, k, n, ldb, sizeof(uint16_t)),
        .c = standin_matrix(C, m, n, ldc, sizeof(float)),
    };
    standin_spend(UNIT_BF16, 2.0 * m * n * k);
    standin_queue(handle->stream, run, &call, sizeof call);
    return CUBLAS_STATUS_SUCCESS;
}
