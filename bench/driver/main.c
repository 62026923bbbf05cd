/* Times BLAS and LAPACK calls from and to ordinary memory, and checks each result. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "driver/call.h"
#include "driver/generic.h"
#include "driver/operands.h"
#include "driver/resident.h"
#include "driver/vector.h"
#include "timing.h"

static const char usage[] =
    "usage: driver [--resident] [CASE...]\n"
    "Prints a line of JSON for each case. With no case, reads one from each line of stdin.\n"
    "\n"
    "  --resident      time cuBLAS or cuSOLVER, column-major, with the operands on the GPU\n"
    "  CASE            ROUTINE:KEY=VALUE,...  as in dgemm:n=4096,transa=T,beta=1\n"
    "\n"
    "  m n k nrhs      sizes; m and k default to n, and nrhs to 1\n"
    "  side uplo transa transb diag jobz alpha beta      default L L N N N V 1 0\n"
    "  pad=N           added to every leading dimension\n"
    "  cblas=row|col   call through CBLAS\n"
    "  fresh=1         the output's pages are untouched at each call\n"
    "  reps=N          timed calls after the first; by default 3, or fewer if they are slow\n"
    "  enough=MS       by default, quick calls repeat until they add up to this (40)\n"
    "  once=MS         a first call that takes longer than this is the only one\n";

enum { REPS_MAX = 1000, REPS_QUICK = 25, REPS_USUAL = 3, SLOW_MS = 400 };

static double time_call(const struct problem *p, const struct call *call)
{
    if (!p->routine)
        generic_restore();
    else if (p->resident)
        resident_restore(p);
    else
        operands_restore(p);

    double start = timing_now_ms();

    if (!p->routine)
        generic_run();
    else if (p->resident)
        resident_run(p);
    else
        call_run(call);
    return timing_now_ms() - start;
}

static bool wants_another(const struct problem *p, int count, double total_ms)
{
    if (p->reps)
        return count < min_int(p->reps, REPS_MAX);
    return (count < REPS_USUAL && total_ms < SLOW_MS) ||
           (count < REPS_QUICK && total_ms < p->enough_ms);
}

/* Rounding errors in a sum of n random terms grow as sqrt(n). For LAPACK, the bound is that of its
 * own tests, 30 n eps. */
static double tolerance(const struct problem *p)
{
    double eps = type_real(p->type) == TYPE_S ? FLT_EPSILON : DBL_EPSILON;
    double n = (double)max_int(max_int(p->m, p->n), p->k);

    return problem_is_lapack(p) ? 30 * n * eps : 8 * sqrt(n) * eps;
}

static bool prepare(struct problem *p, struct call *call, const char *text)
{
    if (!p->routine)
        return !p->resident && generic_prepare(p->name, text);
    operands_prepare(p);
    return p->resident ? resident_prepare(p) : call_prepare(call, p);
}

static bool run_case(const char *text, bool resident)
{
    struct problem p = problem_parse(text, resident);
    struct call call = {0};
    double times_ms[REPS_MAX], total_ms = 0;
    int count = 0;

    if (!prepare(&p, &call, text)) {
        printf("{\"routine\": \"%s\", \"skipped\": \"no such routine\"}\n", p.name);
        return true;
    }

    double first_ms = time_call(&p, &call);

    if (first_ms > p.once_ms)
        times_ms[count++] = first_ms;
    while (first_ms <= p.once_ms && wants_another(&p, count, total_ms)) {
        times_ms[count] = time_call(&p, &call);
        total_ms += times_ms[count++];
    }
    if (resident)
        resident_fetch(&p);

    /* The library's own check says only whether a result is right. */
    double error = p.routine ? p.routine->check(&p) : generic_check() ? 0 : INFINITY;
    double median_ms = timing_median(times_ms, count);
    bool ok = error <= tolerance(&p) && call.info == 0;

    vector_release_all();
    printf("{\"routine\": \"%s\", \"ms\": %.5g, \"best_ms\": %.5g, \"first_ms\": %.5g, "
           "\"reps\": %d, \"bytes\": %.0f, \"error\": %.2g, \"ok\": %s}\n",
           p.name, median_ms, times_ms[0], first_ms, count,
           p.routine ? operands_link_bytes(&p) : generic_link_bytes(), fmin(error, 1e300),
           ok ? "true" : "false");
    return ok;
}

int main(int argc, char **argv)
{
    bool resident = argc > 1 && strcmp(argv[1], "--resident") == 0, ok = true;
    int first = resident ? 2 : 1;
    char line[512];

    setlinebuf(stdout);
    if (first < argc && argv[first][0] == '-') {
        (void)fputs(usage, stderr);
        return 2;
    }
    for (int i = first; i < argc; i++)
        ok &= run_case(argv[i], resident);
    while (first == argc && fgets(line, sizeof(line), stdin)) {
        line[strcspn(line, "\n")] = '\0';
        ok &= run_case(line, resident);
    }
    return ok ? 0 : 1;
}
