/* cuBLAS handles. */
#include <cublas_v2.h>
#include <stdlib.h>

#include "driver.h"

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    if (standin_call(__func__, NULL) != CUDA_SUCCESS ||
        standin_machine.driver_version / 1000 < STANDIN_LIBRARY_VERSION)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (standin_context()->capability < (STANDIN_LIBRARY_VERSION >= 13 ? 75 : 50))
        return CUBLAS_STATUS_ARCH_MISMATCH;
    standin_library_starts(0, 2); /* with cuBLASLt */
    *handle = calloc(1, sizeof **handle);
    STANDIN_REQUIRE(*handle);
    (*handle)->context = standin_context();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId)
{
    if (standin_call(__func__, handle->context) != CUDA_SUCCESS)
        return CUBLAS_STATUS_INTERNAL_ERROR;
    handle->stream = streamId;
    handle->emulation.workspace = NULL; /* as the manual says */
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value)
{
    *value = type == MAJOR_VERSION ? STANDIN_LIBRARY_VERSION : 0;
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusName(cublasStatus_t status)
{
#define NAME(result)                                                                               \
    case result:                                                                                   \
        return #result

    switch (status) {
        NAME(CUBLAS_STATUS_SUCCESS);
        NAME(CUBLAS_STATUS_NOT_INITIALIZED);
        NAME(CUBLAS_STATUS_ALLOC_FAILED);
        NAME(CUBLAS_STATUS_ARCH_MISMATCH);
        NAME(CUBLAS_STATUS_EXECUTION_FAILED);
        NAME(CUBLAS_STATUS_INTERNAL_ERROR);
    default:
        return "<unknown>";
    }
}
