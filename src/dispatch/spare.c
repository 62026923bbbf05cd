#include "dispatch/spare.h"

#include "base/host.h"

static _Atomic int64_t left_ns;

static bool has_all_cores(const struct cpu_library *library)
{
    return model_cpu_threads(library) >= max_int(host_core_share(), 2);
}

/* Where there is no GPU, the start is over at once. */
bool spare_is_possible(const struct cpu_library *library)
{
    return !has_all_cores(library) || (library->set_threads && presence_is_possible());
}

void spare_for(double cpu_s)
{
    if (cpu_s > 0 || left_ns > 0)
        left_ns = (int64_t)(1e9 * cpu_s);
}

int spare_core(const struct cpu_library *library, const struct outcome *outcome)
{
    /* Other calls come this way only if they are traced, or are bound to the CPU. */
    bool is_by_estimate = outcome->status == STATUS_STARTUP || outcome->status == STATUS_SLOWER ||
                          outcome->status == STATUS_NOT_KEPT;

    if (left_ns <= 0 || !is_by_estimate || !library->set_threads || !has_all_cores(library))
        return 0;

    int threads = library->count_threads();
    left_ns -= (int64_t)(1e9 * outcome->cpu_estimate_s);
    library->set_threads(threads - 1);
    return threads;
}

void spare_return_core(const struct cpu_library *library, int threads)
{
    /* Another thread may have chosen a number meanwhile. */
    if (threads > 0 && library->count_threads() == threads - 1)
        library->set_threads(threads);
}
