/* Strided copies beside a GPU, for test_copy.py. `copies SCENE` makes many, checks each, and prints
 * how many threads took part in them. A thread shows itself by a fault on the source's pages. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { COUNT = 1 << 17, STEP = 8, CHUNK_BYTES = 1 << 17, ROUNDS = 4, MOST_ROUNDS = 3000 };
static const size_t SOURCE_BYTES = sizeof(double[COUNT][STEP]);

void cblas_dcopy(int, const double *, int, double *, int);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

static double *source;
static atomic_int threads_seen;
static sigjmp_buf prompt;

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* Its sleep makes a copy slow, and lets a worker run even on a busy machine. */
static void open_chunk(int number, siginfo_t *fault, void *context)
{
    static _Thread_local bool is_seen;
    char *address = fault->si_addr;

    (void)number;
    (void)context;
    threads_seen += !is_seen;
    is_seen = true;
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    require(!mprotect(address - (address - (char *)source) % CHUNK_BYTES, CHUNK_BYTES, PROT_READ));
}

static void copy_and_check(double *to, int column)
{
    cblas_dcopy(COUNT, source + column, STEP, to, 1);
    for (int i = 0; i < COUNT; i++)
        require(to[i] == i * STEP + column);
}

/* On a busy machine a worker may take many rounds to get a core. */
static int count_threads(int expected)
{
    static double to[COUNT];

    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_chunk, .sa_flags = SA_SIGINFO},
              NULL);
    for (int i = 0; i < ROUNDS || (threads_seen < expected && i < MOST_ROUNDS); i++) {
        mprotect(source, SOURCE_BYTES, PROT_NONE);
        for (ptrdiff_t at = 0; at < COUNT; at += COUNT / 8)
            cblas_dcopy(COUNT / 8, source + at * STEP, STEP, to + at, 1);
        copy_and_check(to, i % STEP);
    }
    cblas_dcopy(COUNT, source, 1, to, 1);
    require(to[COUNT - 1] == COUNT - 1);
    return threads_seen;
}

static void use_gpu(void)
{
    enum { N = 64, COLUMN_MAJOR = 102, NO_TRANS = 111 };
    static double a[N * N], c[N * N];

    cblas_dgemm(COLUMN_MAJOR, NO_TRANS, NO_TRANS, N, N, N, 1, a, N, a, N, 0, c, N);
}

static void *use_gpu_once(void *unused)
{
    use_gpu();
    return unused;
}

static void jump(int number)
{
    siglongjmp(prompt, number);
}

/* After a jump, nothing may go on writing. The signal must not go to one of OpenBLAS's threads. */
static void interrupt(void)
{
    static double to[COUNT];
    struct sigevent event = {.sigev_signo = SIGALRM,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (pid_t)syscall(SYS_gettid)};
    timer_t timer;

    signal(SIGALRM, jump);
    require(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    for (volatile int i = 0; i < 50; i++) {
        if (!sigsetjmp(prompt, true)) {
            timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 500000 + 7000 * i},
                          NULL);
            for (;;)
                cblas_dcopy(COUNT, source + 1, STEP, to, 1);
        }
        for (int j = COUNT - 1; j >= 0; j--)
            to[j] = 0;
        for (int j = 0; j < COUNT; j++)
            require(to[j] == 0);
    }
}

static void *copy_for_ever(void *to)
{
    for (int i = 0;; i++) {
        copy_and_check(to, i % STEP);
        pthread_testcancel();
    }
    return NULL;
}

/* Two threads copy while this one forks, and are then cancelled. For an exit there is only one,
 * none of whose calls is forwarded: OpenBLAS crashes on a call that comes after its destructor. */
static void disturb(bool exits)
{
    static double to[3][COUNT];
    pthread_t threads[2];
    int status;

    /* Binds the name. ThreadSanitizer's dlopen takes a lock that a child would inherit. */
    copy_and_check(to[2], 0);
    for (int i = 0; i < (exits ? 1 : 2); i++)
        pthread_create(&threads[i], NULL, copy_for_ever, to[i]);
    for (int i = 0; i < 10; i++) {
        if (fork() == 0) {
            copy_and_check(to[2], 3);
            _exit(0);
        }
        require(wait(&status) > 0 && status == 0);
    }
    if (exits)
        exit(0);
    for (int i = 0; i < 2; i++)
        require(!pthread_cancel(threads[i]) && !pthread_join(threads[i], NULL));
}

int main(int argc, char **argv)
{
    pthread_t other;
    int status;

    require(argc == 3);
    source = mmap(NULL, SOURCE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < COUNT * STEP; i++)
        source[i] = i;

    const char *scene = argv[1];
    if (!strcmp(scene, "crowd"))
        require(!pthread_create(&other, NULL, use_gpu_once, NULL) && !pthread_join(other, NULL));
    if (strcmp(scene, "unused") != 0)
        use_gpu();
    if (!strcmp(scene, "child") && fork() > 0)
        return wait(&status) < 0 || status != 0;
    if (!strcmp(scene, "jump"))
        interrupt();
    if (!strcmp(scene, "cancel") || !strcmp(scene, "exit"))
        disturb(!strcmp(scene, "exit"));
    printf("%d\n", count_threads((int)strtol(argv[2], NULL, 10)));
    return 0;
}
