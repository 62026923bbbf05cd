/* Uses the CUDA driver itself, on the last card, around a product. */
#include <cuda.h>
#include <stddef.h>

#include "product.h"

static void multiply_leaves(CUcontext context)
{
    CUcontext current;

    product_test(200, 200, 200);
    REQUIRE(cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == context);
}

int main(void)
{
    CUcontext own;
    CUdevice device;
    CUdeviceptr memory;
    int count, sent = 12345, received = 0;

    REQUIRE(cuInit(0) == CUDA_SUCCESS && cuDeviceGetCount(&count) == CUDA_SUCCESS);
    REQUIRE(cuDeviceGet(&device, count - 1) == CUDA_SUCCESS);
    REQUIRE(cuDevicePrimaryCtxRetain(&own, device) == CUDA_SUCCESS);
    REQUIRE(cuCtxSetCurrent(own) == CUDA_SUCCESS);
    REQUIRE(cuMemAlloc(&memory, sizeof sent) == CUDA_SUCCESS);
    REQUIRE(cuMemcpyHtoD(memory, &sent, sizeof sent) == CUDA_SUCCESS);
    multiply_leaves(own);
    REQUIRE(cuMemcpyDtoH(&received, memory, sizeof sent) == CUDA_SUCCESS && received == sent);

    REQUIRE(cuCtxSetCurrent(NULL) == CUDA_SUCCESS);
    multiply_leaves(NULL);
    return 0;
}
