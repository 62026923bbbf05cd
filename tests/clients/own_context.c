/* Uses the CUDA driver itself, on the last card, around products.
 *
 * own_context [reset|capture] */
#include <cuda.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "product.h"

static void multiply_leaves(CUcontext context)
{
    CUcontext current;

    product_test(200, 200, 200);
    REQUIRE(cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == context);
}

static void wait_for_idle_release(void)
{
    sleep(4);
}

static void open_card(CUdevice device, CUcontext *own)
{
    REQUIRE(cuDevicePrimaryCtxRetain(own, device) == CUDA_SUCCESS);
    REQUIRE(cuCtxSetCurrent(*own) == CUDA_SUCCESS);
}

/* As cudaDeviceReset does. Afterwards liftblas is the first to use the card, and then is not. */
static void reset(CUdevice device, CUcontext *own)
{
    multiply_leaves(*own);
    REQUIRE(cuDevicePrimaryCtxReset(device) == CUDA_SUCCESS);
    product_test(200, 200, 200);
    REQUIRE(cuDevicePrimaryCtxReset(device) == CUDA_SUCCESS);
    open_card(device, own);
}

/* Holds the start of liftblas, its products and its release of memory. */
static void capture(CUcontext own)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUstream stream;
    CUgraph graph;

    REQUIRE(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS);
    REQUIRE(cuStreamBeginCapture(stream, mode) == CUDA_SUCCESS);
    multiply_leaves(own);
    multiply_leaves(own);
    wait_for_idle_release();
    REQUIRE(cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS);
    REQUIRE(cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS);
    REQUIRE(mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

int main(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "";
    CUcontext own;
    CUdevice device;
    CUdeviceptr memory;
    int count, sent = 12345, received = 0;

    REQUIRE(cuInit(0) == CUDA_SUCCESS && cuDeviceGetCount(&count) == CUDA_SUCCESS);
    REQUIRE(cuDeviceGet(&device, count - 1) == CUDA_SUCCESS);
    open_card(device, &own);
    if (strcmp(first, "reset") == 0)
        reset(device, &own);
    if (strcmp(first, "capture") == 0)
        capture(own);
    REQUIRE(cuMemAlloc(&memory, sizeof sent) == CUDA_SUCCESS);
    REQUIRE(cuMemcpyHtoD(memory, &sent, sizeof sent) == CUDA_SUCCESS);
    if (strcmp(first, "reset") == 0)
        wait_for_idle_release();
    multiply_leaves(own);
    REQUIRE(cuMemcpyDtoH(&received, memory, sizeof sent) == CUDA_SUCCESS && received == sent);

    REQUIRE(cuCtxSetCurrent(NULL) == CUDA_SUCCESS);
    multiply_leaves(NULL);
    return 0;
}
