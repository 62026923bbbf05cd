/* For fit.py: liftblas with model_cpu_s wrapped, so that it prints the cost model's terms for the
 * first call and exits. The rates are the untuned ones of an H100 and of OpenBLAS on AVX-512. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "dispatch/model.h"

static void print_terms(const double terms[MODEL_TERMS])
{
    for (int i = 0; i < MODEL_TERMS; i++)
        printf(" %g", terms[i]);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
double __wrap_model_cpu_s(const struct cpu_rates *given, enum type type, const struct cost *cost)
{
    const struct cpu_library library = {.vector_bytes = 64, .has_fma = true};
    const char *threads = getenv("FIT_THREADS");
    struct cpu_rates cpu =
        model_cpu_rates(&library, threads ? (int)strtol(threads, NULL, 10) : given->threads);
    struct gpu_rates gpu = model_gpu_rates(NULL, 0, 16);
    double terms[MODEL_TERMS];

    printf("terms %g", model_gpu_floor_s(&gpu, type, cost, cost->phases[0].kind <= PHASE_TRSM));
    for (int phase = 0; phase < cost->phase_count; phase++) {
        printf(" %d", cost->phases[phase].kind);
        model_cpu_terms(&cpu, type, cost, phase, terms);
        print_terms(terms);
        model_gpu_terms(&gpu, type, cost, phase, terms);
        print_terms(terms);
    }
    fflush(stdout);
    _exit(0);
}
