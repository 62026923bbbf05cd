/* Stream capture, as far as it restricts calls on other streams. Nothing is recorded. */
#include <stdatomic.h>
#include <string.h>

#include "base/arith.h"
#include "driver.h"

static atomic_bool capturing;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void capture_check(const char *name)
{
    static const char *const unsafe[] = {"cuMemAlloc", "cuMemFree", "cuMemHostRegister",
                                         "cuStreamSynchronize", "cuEventQuery"};

    if (!capturing || thread_mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
        return;
    for (int i = 0; i < COUNT_OF(unsafe); i++) {
        if (strncmp(name, unsafe[i], strlen(unsafe[i])) == 0)
            standin_misuse("%s ruins the program's stream capture", name);
    }
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = thread_mode;

    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    STANDIN_REQUIRE(hStream && mode == CU_STREAM_CAPTURE_MODE_GLOBAL && !capturing);
    capturing = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    STANDIN_REQUIRE(hStream && capturing);
    capturing = false;
    *phGraph = NULL;
    return CUDA_SUCCESS;
}
