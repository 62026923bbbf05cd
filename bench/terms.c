/* For fit.py: liftblas with dispatch_call wrapped, so that each call prints the cost model's terms
 * and does nothing else. The rates are the untuned ones of an H100 and of OpenBLAS on AVX-512. */
#include <stdio.h>
#include <stdlib.h>

#include "base/names.h"
#include "dispatch/dispatch.h"

static void print_terms(const double *terms, int count)
{
    for (int i = 0; i < count; i++)
        printf(" %g", terms[i]);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
void __wrap_dispatch_call(struct request *request)
{
    const struct cpu_library library = {.vector_bytes = 64, .has_fma = true};
    struct cpu_rates cpu =
        model_cpu_rates(&library, (int)strtol(getenv("FIT_THREADS") ?: "1", NULL, 10));
    struct gpu_rates gpu = model_gpu_rates(NULL, 0, 16);
    struct call call;
    enum status status = request->family->decode(&request->args, &call);

    if (status == STATUS_QUERY) {
        request->forward(request);
        return;
    }
    if (status == STATUS_OK) {
        struct workload work = workload_of(request->family, &request->args, &call);

        printf("%s %d %g", routine_name(work.routine), work.form, model_gpu_floor_s(&gpu, &work));
        print_terms(model_cpu_terms(&cpu, &work).seconds, MODEL_CPU_TERMS);
        printf(" /");
        print_terms(model_gpu_terms(&gpu, &work).seconds, MODEL_GPU_TERMS);
    }
    puts("");
}
