#include "driver/resident.h"

#include <ctype.h>
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "driver/call.h"
#include "driver/gpu.h"
#include "driver/operands.h"

#define SONAME(name, major) name ".so." GPU_TEXT(major)

static void *device[OPERAND_COUNT], *originals[OPERAND_COUNT];

void *gpu_symbol(const char *name)
{
    static struct {
        const char *prefix, *soname;
        void *handle;
    } libraries[] = {{"cublas", SONAME("libcublas", CUBLAS_VER_MAJOR), NULL},
                     {"cusolver", SONAME("libcusolver", CUSOLVER_VER_MAJOR), NULL},
                     {"", "libcuda.so.1", NULL}};
    int i = 0;

    while (strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)) != 0)
        i++;
    if (!libraries[i].handle)
        libraries[i].handle = dlopen(libraries[i].soname, RTLD_LAZY);

    void *symbol = libraries[i].handle ? dlsym(libraries[i].handle, name) : NULL;

    if (!symbol)
        errx(1, "%s", dlerror());
    return symbol;
}

void gpu_check(int status, const char *name)
{
    if (status != 0)
        errx(1, "%s failed with status %d", name, status);
}

void *gpu_reserve(struct buffer *buffer, size_t bytes)
{
    if (bytes >= buffer->bytes) {
        if (buffer->data) {
            GPU(cuCtxSynchronize);
            GPU(cuMemFree, (CUdeviceptr)buffer->data);
        }
        buffer->bytes = bytes + 1;
        GPU(cuMemAlloc, (CUdeviceptr *)&buffer->data, buffer->bytes);
    }
    return buffer->data;
}

void gpu_cublas(const struct problem *p, const char *name, const char *arguments,
                void *const operands[OPERAND_COUNT])
{
    static cublasHandle_t handle;
    struct call call;
    char symbol[32];

    if (!handle)
        GPU(cublasCreate, &handle);
    (void)snprintf(symbol, sizeof(symbol), "cublas%c%s%s", toupper(p->name[0]), name,
                   strcmp(name, "syrkx") == 0 ? "" : "_v2");
    call_prepare_cublas(&call, p, arguments, handle, operands);
    call.function = gpu_symbol(symbol);
    gpu_check(call_run(&call), symbol);
}

static void start_cuda(void)
{
    static CUcontext context;
    CUdevice first;

    if (context)
        return;
    GPU(cuInit, 0);
    GPU(cuDeviceGet, &first, 0);
    GPU(cuDevicePrimaryCtxRetain, &context, first);
    GPU(cuCtxSetCurrent, context);
}

/* cuBLAS has no gemmt. Its syrkx is the two forms a b' and a' b. */
static bool is_gemmt(const struct problem *p)
{
    return strncmp(p->routine->name, "gemmt", strlen("gemmt")) == 0;
}

bool resident_prepare(const struct problem *p)
{
    static struct buffer buffers[OPERAND_COUNT], spares[OPERAND_COUNT];

    /* cuSOLVER has no gecon, pocon or gelsd. */
    if (strstr(p->name, "con") || strstr(p->name, "gelsd") ||
        (is_gemmt(p) && p->transa + p->transb != 'N' + 'T'))
        return false;
    start_cuda();
    for (int i = 0; i < OPERAND_COUNT; i++) {
        const struct operand *operand = &p->operand[i];
        size_t bytes = operand_span_bytes(operand);

        device[i] = gpu_reserve(&buffers[i], bytes);
        originals[i] = NULL;
        if (operand->content == CONTENT_NONE)
            continue;
        if (operand->written)
            originals[i] = gpu_reserve(&spares[i], bytes);
        GPU(cuMemcpyHtoD, (CUdeviceptr)(operand->written ? originals[i] : device[i]),
            operand->view.data, bytes);
    }
    return true;
}

void resident_restore(const struct problem *p)
{
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (originals[i])
            GPU(cuMemcpyAsync, (CUdeviceptr)device[i], (CUdeviceptr)originals[i],
                operand_span_bytes(&p->operand[i]), NULL);
    GPU(cuCtxSynchronize);
}

void resident_run(const struct problem *p)
{
    if (problem_is_lapack(p))
        gpu_solve(p, device);
    else if (is_gemmt(p))
        gpu_cublas(p, "syrkx", "uplo transa n k alpha a lda b ldb beta c ldc", device);
    else if (strcmp(p->routine->name, "trmm") == 0)
        gpu_cublas(p, "trmm", "side uplo transa diag m n alpha a lda b ldb c ldc", device);
    else
        gpu_cublas(p, p->routine->name, p->routine->arguments, device);
    GPU(cuCtxSynchronize);
}

void resident_fetch(const struct problem *p)
{
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (p->operand[i].written && !p->operand[i].scratch)
            GPU(cuMemcpyDtoH, p->operand[i].view.data, (CUdeviceptr)device[i],
                operand_span_bytes(&p->operand[i]));
}
