#include "dispatch/spare.h"

#include "base/host.h"

static _Atomic int64_t whole_ns, left_ns;
static atomic_bool is_lent; /* calls that overlap would restore each other's numbers */

static bool has_all_cores(const struct cpu_library *library)
{
    return model_cpu_threads(library) >= max_int(host_core_share(), 2);
}

/* Where there is no GPU, the start is over at once. */
bool spare_is_possible(const struct cpu_library *library)
{
    return !has_all_cores(library) || (library->set_threads && presence_is_possible());
}

void spare_begin(const struct cpu_library *library, double cpu_s)
{
    if (presence_of_gpu(has_all_cores(library)))
        left_ns = whole_ns = (int64_t)(1e9 * cpu_s);
}

void spare_end(void)
{
    if (left_ns > 0)
        left_ns = 0;
}

int spare_core(const struct cpu_library *library, const struct outcome *outcome)
{
    /* Other calls come this way only if they are traced, or are bound to the CPU. */
    bool is_by_estimate = outcome->status == STATUS_STARTUP || outcome->status == STATUS_SLOWER ||
                          outcome->status == STATUS_NOT_KEPT;

    if (left_ns <= 0 || !is_by_estimate || !library->set_threads || !has_all_cores(library) ||
        !fork_is_owner() || atomic_exchange(&is_lent, true))
        return 0;

    int threads = library->count_threads();
    int64_t call_ns = (int64_t)(1e9 * outcome->cpu_estimate_s);

    left_ns -= call_ns;
    /* A long call would lose more by the thread than by standing still for the whole start. */
    if (call_ns >= whole_ns * (threads - 1)) {
        is_lent = false;
        return 0;
    }
    library->set_threads(threads - 1);
    return threads;
}

void spare_return_core(const struct cpu_library *library, int threads)
{
    if (threads == 0)
        return;
    /* Another thread may have chosen a number meanwhile. */
    if (library->count_threads() == threads - 1)
        library->set_threads(threads);
    is_lent = false;
}
