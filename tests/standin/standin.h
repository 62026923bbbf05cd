/* A strict stand-in for the CUDA driver, cuBLAS and cuSOLVER, which computes with a CPU BLAS.
 *
 * The host cannot touch device memory, which starts as NaN. Queued work runs late and in a seeded
 * order, inside later calls. Misuse aborts, since an error code would only send the work to the CPU
 * and hide the mistake. These variables are read at the first call:
 *
 *   STANDIN_DEVICES    a count, or a description of each device, with `;` between them:
 *                      memory=16G,taken=0,sms=132,mhz=1980,fp64=2,cc=90,peer=1,exclusive=0,
 *                      bf16=15,int8=30,adder=24,name=Stand-in
 *                      These are the defaults. `taken` is memory that other processes hold, `fp64`
 *                      is how many times faster FP32 is, and devices with one non-zero `peer` can
 *                      reach each other. `bf16` and `int8` are how many times faster than FP32
 *                      those units are, by the clock that events read, and `adder` is the bits that
 *                      a BF16 product's result keeps. CUDA_VISIBLE_DEVICES selects among them.
 *   STANDIN_SEED       the order of queued work
 *   STANDIN_DRIVER     the driver's version, 13000 by default
 *   STANDIN_START_MS   how long cuInit takes; an exit meanwhile is misuse
 *   STANDIN_HOLD       a call whose name contains this text creates the file `held` in the working
 *                      directory, and waits until there is a file `go`
 *   STANDIN_NEIGHBOUR  what another program does while there is a file `neighbour` in the working
 *                      directory: it `computes`, so that all queued work waits for its turn; or it
 *                      `fills` or `locks` the device, so that no context can be made
 *   STANDIN_FAIL       fail the Nth call that can fail, counted from 1
 *   STANDIN_FAIL_IN    count only the calls whose name contains this text
 *   STANDIN_FAIL_MODE  `once` (the default); `onward`, every counted call from the Nth; or
 *                      `sticky`, which loses the device and drops its queued work
 *   STANDIN_WRONG_IN   the results that are silently wrong: `blas`, those of Level 3 routines; `a`,
 *                      `b`, `values`, `u` or `v`, that operand of cuSOLVER's; `kernel`, the matrix
 *                      that a step of the elementwise kernel works on; or `download`, each
 *                      copy to the host of 4 KiB or more, which is taken for doubles
 *   STANDIN_WRONG      how: `element` (the default) moves the middle one by the mean magnitude of
 *                      its column, `nan` replaces it, and `block` doubles a sixteenth from there on
 *   STANDIN_STATS      a file that gets a line of JSON at exit, if cuInit was called
 *
 * libcuda.so.1 exports the functions below for the other libraries. Any thread may call them. */
#pragma once

#include <cuda.h>

#include "base/type.h"

/* What a cublasHandle_t points to. */
struct cublasContext {
    CUcontext context;
    CUstream stream;
    struct emulation {
        bool is_on, is_eager, has_mask;
        int mask, max_bits;
        char *workspace;
        int64_t workspace_bytes;
        int *bits;
    } emulation;
};

_Noreturn void standin_misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define STANDIN_REQUIRE(condition)                                                                 \
    ((condition) ? (void)0 : standin_misuse("%s requires %s", __func__, #condition))

/* Begins a library call that can fail. It is misuse unless `context` is current; NULL stands for
 * whichever is. Gives an error after a fork, on a lost device, or on demand. */
CUresult standin_call(const char *name, CUcontext context);

/* A library takes references to the current context at its first use, once, and keeps them. */
void standin_library_starts(int library, int references);

/* The calling thread's current context, or NULL. */
CUcontext standin_context(void);

/* Queues `run` with a copy of `closure`. The stream must be the current context's; NULL is its
 * default stream. `run` is never called if the device is lost first. */
void standin_queue(CUstream stream, void (*run)(void *closure), const void *closure, size_t bytes);

enum standin_unit { UNIT_FP32, UNIT_FP64, UNIT_BF16, UNIT_INT8 };

/* Advances the current device's clock by the time of so many operations. Only a neighbour's turns
 * do so too. */
void standin_spend(enum standin_unit unit, double operations);

/* Runs all that is queued on the stream. Gives an error if its device is lost. */
CUresult standin_finish(CUstream stream);

/* Where the host can reach device memory; NULL if it is empty. It is misuse unless it is aligned
 * and lies within one allocation that the current context can reach. Call these when the work is
 * queued, and touch the memory only when it runs. */
void *standin_matrix(const void *device, int64_t rows, int64_t cols, int64_t ld,
                     int64_t element_bytes);
void *standin_bytes(const void *device, int64_t bytes);

/* The pinned memory behind an address from cuMemHostGetDevicePointer. */
void *standin_mapped(const volatile void *device);

/* A function, such as "dgemm_", of a private single-threaded OpenBLAS with 32-bit integers. Its
 * nested calls do not pass through a preloaded library. */
void *standin_cpu(const char *name);

/* The same, by type and the rest of the name: (TYPE_D, "gemm"). */
void *standin_cpu_routine(enum type type, const char *name);

/* Spoils a result, at the address where the host reaches it, if STANDIN_WRONG_IN names it. */
void standin_spoil(const char *name, enum type type, void *data, int64_t rows, int64_t cols,
                   int64_t ld);

/* How many failures STANDIN_FAIL has caused. */
int64_t standin_failures(void);
