/* What a preload costs a program that it cannot help. Reads the name of a measurement from each
 * line of stdin and answers with a line of JSON. */
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arith.h"
#include "timing.h"

enum { EDGE = 4, BATCHES = 201, COLUMN_MAJOR = 102, NO_TRANS = 111 };

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);
void dgemv_(const char *, const int *, const int *, const double *, const double *, const int *,
            const double *, const int *, const double *, double *, const int *);
void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double,
                 double *, int);
void dcopy_(const int *, const double *, const int *, double *, const int *);
void cblas_dcopy(int, const double *, int, double *, int);

static const double a[EDGE * EDGE] = {2};
static double c[EDGE * EDGE];

static bool call_fortran(void)
{
    static const int n = EDGE;
    static const double one = 1, zero = 0;

    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
    return c[0] == 4;
}

static bool call_cblas(void)
{
    cblas_dgemm(COLUMN_MAJOR, NO_TRANS, NO_TRANS, EDGE, EDGE, EDGE, 1, a, EDGE, a, EDGE, 0, c,
                EDGE);
    return c[0] == 4;
}

static bool call_fortran_gemv(void)
{
    static const int n = EDGE, step = 1;
    static const double one = 1, zero = 0;

    dgemv_("N", &n, &n, &one, a, &n, a, &step, &zero, c, &step);
    return c[0] == 4;
}

static bool call_cblas_gemv(void)
{
    cblas_dgemv(COLUMN_MAJOR, NO_TRANS, EDGE, EDGE, 1, a, EDGE, a, 1, 0, c, 1);
    return c[0] == 4;
}

static bool call_fortran_copy(void)
{
    static const int n = EDGE, step = 1;

    dcopy_(&n, a, &n, c, &step);
    return c[0] == 2;
}

static bool call_cblas_copy(void)
{
    cblas_dcopy(EDGE, a, EDGE, c, 1);
    return c[0] == 2;
}

static bool start_true(void)
{
    char *argv[] = {"/bin/true", NULL};
    pid_t child;
    int status;

    return posix_spawn(&child, argv[0], NULL, NULL, argv, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static const struct measurement {
    const char *name;
    bool (*run)(void);
    int batch;
} measurements[] = {
    {"fortran\n", call_fortran, 2000},
    {"cblas\n", call_cblas, 2000},
    {"fortran_gemv\n", call_fortran_gemv, 2000},
    {"cblas_gemv\n", call_cblas_gemv, 2000},
    {"fortran_copy\n", call_fortran_copy, 2000},
    {"cblas_copy\n", call_cblas_copy, 2000},
    {"true\n", start_true, 1},
};

static void measure(const struct measurement *what)
{
    double times[BATCHES];
    bool ok = true;

    c[0] = 0;
    for (int i = 0; i < BATCHES; i++) {
        double start = timing_now_ms();

        for (int j = 0; j < what->batch; j++)
            ok &= what->run();
        times[i] = (timing_now_ms() - start) / what->batch;
    }
    printf("{\"ms\": %.6g, \"ok\": %s}\n", timing_median(times, BATCHES), ok ? "true" : "false");
}

int main(void)
{
    char line[64];

    setlinebuf(stdout);
    while (fgets(line, sizeof(line), stdin)) {
        int i = 0;

        while (i < COUNT_OF(measurements) && strcmp(line, measurements[i].name) != 0)
            i++;
        if (i == COUNT_OF(measurements)) {
            (void)fputs("overhead: expected fortran, cblas, either with _gemv or _copy, or true\n",
                        stderr);
            return 2;
        }
        measure(&measurements[i]);
    }
    return 0;
}
