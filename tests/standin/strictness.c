/* The stand-in catches the mistakes that it exists to catch. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) ((call) == 0 ? (void)0 : _exit(99))

enum { ROUNDS = 100 };

static CUcontext contexts[2];
static CUstream first, second;
static CUevent event;
static cublasHandle_t blas;
static CUdeviceptr memory;
static double pinned[2];

static void set_up(void)
{
    setenv("STANDIN_DEVICES", "memory=1M;memory=1M", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&contexts[0], 0));
    OK(cuDevicePrimaryCtxRetain(&contexts[1], 1));
    OK(cuCtxSetCurrent(contexts[0]));
    OK(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
    OK(cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&event, 0));
    OK(cublasCreate(&blas));
    OK(cuMemAlloc(&memory, 12 * sizeof(double)));
    OK(cuMemHostRegister(pinned, sizeof pinned, CU_MEMHOSTREGISTER_PORTABLE));
}

/* The wait status of a new process that exits with what `body` returns. */
static int outcome(int (*body)(int), int argument)
{
    int status = -1;

    if (fork() == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGSEGV, SIG_DFL);
        _exit(body(argument));
    }
    wait(&status);
    return status;
}

enum mistake { NONE, NO_EVENT, EARLY_REUSE };

/* Sends numbers up on one stream and down on another; returns whether any came back wrong. */
static int relay(int mistake)
{
    int wrong = 0;

    set_up();
    for (int i = 0; i < ROUNDS; i++) {
        pinned[0] = i;
        OK(cuMemcpyAsync(memory, (CUdeviceptr)&pinned[0], sizeof(double), first));
        OK(cuEventRecord(event, first));
        if (mistake == EARLY_REUSE)
            pinned[0] = -1;
        if (mistake != NO_EVENT)
            OK(cuStreamWaitEvent(second, event, 0));
        OK(cuMemcpyAsync((CUdeviceptr)&pinned[1], memory, sizeof(double), second));
        OK(cuCtxSynchronize());
        wrong += pinned[1] != i;
    }
    return wrong > 0;
}

static void unordered_work_gives_wrong_answers(void **state)
{
    (void)state;
    assert_int_equal(outcome(relay, NONE), W_EXITCODE(0, 0));
    assert_int_equal(outcome(relay, NO_EVENT), W_EXITCODE(1, 0));
    assert_int_equal(outcome(relay, EARLY_REUSE), W_EXITCODE(1, 0));
}

enum misuse { VALID, HOST_READ, PAST_THE_END, OVERLAP, SHORT_LD, HOST_OPERAND, WRONG_CONTEXT };

static int multiply(int misuse)
{
    double one = 1, host[4] = {0};

    set_up();
    double *a = (double *)memory, *c = a + (misuse == PAST_THE_END ? 9 : misuse == OVERLAP ? 3 : 8);

    if (misuse == HOST_READ)
        return *(volatile double *)a != 0;
    OK(cuCtxSetCurrent(contexts[misuse == WRONG_CONTEXT]));
    return cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, misuse == SHORT_LD ? 1 : 2,
                       misuse == HOST_OPERAND ? host : a, 2, &one, c, 2);
}

static void misuse_ends_the_process(void **state)
{
    (void)state;
    assert_int_equal(outcome(multiply, VALID), 0);
    for (int misuse = HOST_READ; misuse <= WRONG_CONTEXT; misuse++)
        assert_int_equal(WTERMSIG(outcome(multiply, misuse)),
                         misuse == HOST_READ ? SIGSEGV : SIGABRT);
}

static int take_memory(int bytes)
{
    double last = 0;

    set_up();
    if (cuMemAlloc(&memory, bytes) == CUDA_ERROR_OUT_OF_MEMORY)
        return 1;
    OK(cuMemcpyDtoH(&last, memory + bytes - sizeof last, sizeof last));
    return isnan(last) ? 0 : 2;
}

static void memory_is_limited_and_starts_as_nan(void **state)
{
    (void)state;
    assert_int_equal(outcome(take_memory, 1 << 19), W_EXITCODE(0, 0));
    assert_int_equal(outcome(take_memory, 1 << 20), W_EXITCODE(1, 0));
}

/* Bit i says whether call i failed: three on the first device, then one on the second. */
static int failing_calls(int mode)
{
    int failed = 0;

    setenv("STANDIN_FAIL", "2", 1);
    setenv("STANDIN_FAIL_IN", "Synchronize", 1);
    setenv("STANDIN_FAIL_MODE", (const char *[]){"once", "sticky", "onward"}[mode], 1);
    set_up();
    for (int i = 0; i < 4; i++) {
        OK(cuCtxSetCurrent(contexts[i == 3]));
        failed |= (cuCtxSynchronize() != CUDA_SUCCESS) << i;
    }
    return failed;
}

static void calls_fail_on_demand(void **state)
{
    (void)state;
    assert_int_equal(outcome(failing_calls, 0), W_EXITCODE(0x2, 0));
    assert_int_equal(outcome(failing_calls, 1), W_EXITCODE(0x6, 0));
    assert_int_equal(outcome(failing_calls, 2), W_EXITCODE(0xe, 0));
}

static int start_again(int depth)
{
    if (depth == 0)
        return cuInit(0);
    set_up();
    return WEXITSTATUS(outcome(start_again, depth - 1));
}

static void a_forked_child_has_no_driver(void **state)
{
    (void)state;
    assert_int_equal(outcome(start_again, 1), W_EXITCODE(CUDA_ERROR_NOT_INITIALIZED, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unordered_work_gives_wrong_answers),
        cmocka_unit_test(misuse_ends_the_process),
        cmocka_unit_test(memory_is_limited_and_starts_as_nan),
        cmocka_unit_test(calls_fail_on_demand),
        cmocka_unit_test(a_forked_child_has_no_driver),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
