#include "base/host.h"

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/sysfile.h"

static void apply_quota(const char *folder, void *context)
{
    int64_t *cores = context;
    char text[64], *end;

    sysfile_read(folder, "cpu.max", text, sizeof text);

    int64_t allowed_us = strtoll(text, &end, 10), period_us = strtoll(end, NULL, 10);
    if (allowed_us > 0 && period_us > 0)
        *cores = min_int(*cores, div_up(allowed_us, period_us));
}

/* The tightest quota from this process's cgroup up to the root, in cores. */
static int64_t quota_cores(void)
{
    int64_t quota = sysfile_number("/sys/fs/cgroup/cpu/", "cpu.cfs_quota_us", -1);
    int64_t period = sysfile_number("/sys/fs/cgroup/cpu/", "cpu.cfs_period_us", -1);
    int64_t cores = quota > 0 && period > 0 ? div_up(quota, period) : INT_MAX;

    sysfile_walk_cgroups("", "", apply_quota, &cores);
    return cores;
}

int host_core_share(void)
{
    static atomic_int known;

    if (known == 0)
        known = (int)max_int(
            min_int(sysconf(_SC_NPROCESSORS_ONLN), quota_cores()) / host_rank().count, 1);
    return known;
}

int host_cores(void)
{
    static atomic_int known;
    cpu_set_t mask;

    if (known == 0)
        known = (int)min_int(host_core_share(), sched_getaffinity(0, sizeof mask, &mask) == 0
                                                    ? CPU_COUNT(&mask)
                                                    : INT_MAX);
    return known;
}

/* -1 unless it could count the ranks on one machine, among which memory and cores are divided. */
static int variable_number(const char *name)
{
    const char *text = secure_getenv(name);
    long number = text && *text >= '0' && *text <= '9' ? strtol(text, NULL, 10) : -1;

    return number <= 4096 ? (int)number : -1;
}

struct host_rank host_rank(void)
{
    /* Slurm comes last: under mpirun, its variables describe the launcher's daemons. */
    static const char names[][2][28] = {
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
        {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
    };

    for (int i = 0; i < COUNT_OF(names); i++) {
        int index = variable_number(names[i][0]), count = variable_number(names[i][1]);

        /* A batch script and a lone rank have an index too, but the machine to themselves. */
        if (index > 0 || (index == 0 && count > 1))
            return (struct host_rank){index, (int)max_int(count, (int64_t)index + 1)};
        if (index == 0)
            break;
    }
    return (struct host_rank){0, 1};
}

bool host_is_joblib_worker(void)
{
    static const char module[] = "loky.backend.popen_loky_posix";
    static atomic_int known = -1;

    if (known < 0) {
        char words[PATH_MAX] = "";

        sysfile_read("/proc/self/", "cmdline", words, sizeof words);
        known = memmem(words, sizeof words, module, sizeof module) != NULL;
    }
    return known;
}
