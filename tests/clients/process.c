/* process SCENARIO: what programs do around and during a product. Every result is checked. */
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "product.h"

enum { SIZE = 200, THREADS = 16, CHILDREN = 8, OWN_STATUS = 7, PAGE_BYTES = 4096 };

static atomic_int rounds;
static atomic_bool stop;

static void multiply(void)
{
    product_test(SIZE, SIZE + 1, SIZE + 2);
}

/* Spends nearly all its time inside BLAS calls. */
static void *multiply_until_stopped(void *unused)
{
    struct product product = product_make(SIZE, SIZE, SIZE);

    product.beta = 1;
    while (!stop) {
        product_run(&product);
        rounds++;
    }
    product_free(&product);
    multiply();
    return unused;
}

static void *keep_a_seat(void *unused)
{
    for (;;)
        multiply();
    return unused;
}

/* $COMPANY more threads never stop calling. */
static pthread_t start_busy_thread(void)
{
    pthread_t thread;

    for (long i = strtol(getenv("COMPANY") ?: "0", NULL, 10); i > 0; i--)
        REQUIRE(pthread_create(&thread, NULL, keep_a_seat, NULL) == 0 &&
                pthread_detach(thread) == 0);
    REQUIRE(pthread_create(&thread, NULL, multiply_until_stopped, NULL) == 0);
    while (rounds == 0)
        usleep(100);
    return thread;
}

static void multiply_in_child(void)
{
    pid_t child = fork();
    int status;

    REQUIRE(child >= 0);
    if (child == 0) {
        multiply();
        exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_after(void)
{
    multiply();
    multiply_in_child();
    multiply();
}

static void fork_before(void)
{
    product_test(4, 4, 4);
    multiply_in_child();
    multiply();
}

static void fork_idle(void)
{
    multiply();
    if (fork() == 0)
        exit(0);
    REQUIRE(wait(NULL) > 0);
}

static void fork_during(void)
{
    pthread_t thread = start_busy_thread();

    for (int i = 0; i < CHILDREN; i++)
        multiply_in_child();
    stop = true;
    pthread_join(thread, NULL);
}

static void *multiply_when_released(void *barrier)
{
    pthread_barrier_wait(barrier);
    multiply();
    multiply();
    return NULL;
}

static void *run_small_product(void *product)
{
    product_run(product);
    return NULL;
}

void dsyrk_(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha,
            const double *a, const int *lda, const double *beta, double *c, const int *ldc);

/* A name that the process has not used yet must be looked up. */
static void call_another_routine(void)
{
    const int one = 1;
    const double three = 3, zero = 0;
    double c;

    dsyrk_("U", "N", &one, &one, &three, &three, &one, &zero, &c, &one);
    REQUIRE(c == 27);
}

/* The forks fall all over the other thread's first call: its lookups and the start of CUDA. The
 * children wait on a pipe, so that they do not slow the forking down. */
static void fork_during_start(void)
{
    struct product product = product_make(8, 8, 8);
    pthread_t thread;
    int gate[2], status;

    REQUIRE(pipe(gate) == 0);
    REQUIRE(pthread_create(&thread, NULL, run_small_product, &product) == 0);
    for (int i = 0; i < CHILDREN; i++) {
        if (fork() == 0) {
            close(gate[1]);
            REQUIRE(read(gate[0], &status, 1) == 0);
            multiply();
            call_another_routine();
            _exit(0);
        }
    }
    pthread_join(thread, NULL);
    REQUIRE(product_right(&product));
    product_free(&product);
    close(gate[1]);
    for (int i = 0; i < CHILDREN; i++)
        REQUIRE(wait(&status) > 0 && status == 0);
}

static void threads(void)
{
    pthread_t thread[THREADS];
    pthread_barrier_t barrier;

    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&thread[i], NULL, multiply_when_released, &barrier) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(thread[i], NULL);
}

static void cancel(void)
{
    pthread_t thread = start_busy_thread();

    pthread_cancel(thread);
    stop = true;
    pthread_join(thread, NULL);
    multiply();
}

static void first_call_at_exit(void)
{
    atexit(multiply);
    exit(OWN_STATUS);
}

/* One handler runs before those that CUDA and liftblas may add, and one after. */
static void call_at_exit(void)
{
    atexit(multiply);
    multiply();
    first_call_at_exit();
}

static void exit_during(void)
{
    pthread_detach(start_busy_thread());
    exit(OWN_STATUS);
}

static void thread_state(void)
{
    sigset_t before, after;

    sigemptyset(&before);
    sigemptyset(&after);
    sigaddset(&before, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    for (int call = 0; call < 2; call++) {
        struct product product = product_make(SIZE, SIZE, SIZE);

        fesetround(FE_UPWARD);
        feclearexcept(FE_ALL_EXCEPT);
        feraiseexcept(FE_UNDERFLOW);
        feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
        errno = EDOM;
        product_run(&product);
        REQUIRE(errno == EDOM);
        REQUIRE(fegetround() == FE_UPWARD);
        REQUIRE(fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT) == FE_UNDERFLOW);
        REQUIRE(product_right(&product));
        product_free(&product);
    }
    pthread_sigmask(SIG_SETMASK, NULL, &after);
    for (int number = 1; number < NSIG; number++)
        REQUIRE(sigismember(&before, number) == sigismember(&after, number));
}

static sigjmp_buf prompt;

static void jump_to_prompt(int number)
{
    siglongjmp(prompt, number);
}

/* Leaves an endless run of products by a jump, then takes the output back for another use. */
static void interrupt_product(struct product *product, int delay_us)
{
    struct itimerval timer = {.it_value.tv_usec = delay_us};
    size_t count = (size_t)product->m * product->n;

    if (!sigsetjmp(prompt, 1)) {
        setitimer(ITIMER_REAL, &timer, NULL);
        for (;;)
            product_run(product);
    }
    for (size_t i = 0; i < count; i++)
        product->c[i] = -0.5;
    usleep(30000);
    multiply();
    for (size_t i = 0; i < count; i++)
        REQUIRE(product->c[i] == -0.5);
}

static void jump(void)
{
    struct product product = product_make(3 * SIZE, 3 * SIZE, SIZE);

    product.beta = 1;
    signal(SIGALRM, jump_to_prompt);
    multiply();
    for (int i = 1; i <= 6; i++)
        interrupt_product(&product, 1700 * i);
    product_free(&product);
}

/* A signal for the process that its only thread blocks must stay pending, not go to a helper. */
static void signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGHUP};

    multiply();
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        sigset_t set;

        REQUIRE(sigaction(numbers[i], NULL, &action) == 0);
        REQUIRE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
        sigemptyset(&set);
        sigaddset(&set, numbers[i]);
        pthread_sigmask(SIG_BLOCK, &set, NULL);
        kill(getpid(), numbers[i]);
        multiply();
        REQUIRE(sigwaitinfo(&set, NULL) == numbers[i]);
    }
}

static void open_page(int number, siginfo_t *fault, void *unused)
{
    char *address = fault->si_addr;

    (void)number;
    (void)unused;
    mprotect(address - (size_t)address % PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE);
}

/* Garbage collectors and lazy arrays protect their pages, and open each at its first fault. */
static void protected_pages(void)
{
    struct product product = product_make(5 * SIZE, 5 * SIZE, 8);
    char *begin = (char *)product.c + -(size_t)product.c % PAGE_BYTES;
    size_t bytes = sizeof(double) * product.m * product.n - (size_t)2 * PAGE_BYTES;

    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO},
              NULL);
    REQUIRE(mprotect(begin, bytes, PROT_NONE) == 0);
    product_run(&product);
    REQUIRE(product_right(&product));
    product_free(&product);
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(fork_after),         SCENARIO(fork_before),  SCENARIO(fork_during),
        SCENARIO(fork_during_start),  SCENARIO(threads),      SCENARIO(cancel),
        SCENARIO(first_call_at_exit), SCENARIO(call_at_exit), SCENARIO(exit_during),
        SCENARIO(thread_state),       SCENARIO(jump),         SCENARIO(signals),
        SCENARIO(protected_pages),    SCENARIO(fork_idle),
    };

    REQUIRE(argc == 2);
    printf("%d\n", getpid());
    fflush(stdout);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    fprintf(stderr, "no scenario is called %s\n", argv[1]);
    return 2;
}
