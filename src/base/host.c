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

/* The number that the text starts with, or -1. */
static long leading_number(const char *text)
{
    return text && *text >= '0' && *text <= '9' ? strtol(text, NULL, 10) : -1;
}

/* -1 unless it could count the ranks on one machine, among which memory and cores are divided. */
static int rank_number(const char *text)
{
    long number = leading_number(text);

    return number <= 4096 ? (int)number : -1;
}

/* Slurm lists a count for each node: 3,2(x2) is 3, 2, 2. Returns this node's item, or NULL. */
static const char *own_item(const char *list)
{
    int64_t node = max_int(leading_number(secure_getenv("SLURM_NODEID")), 0);

    while (list) {
        const char *end = list + strcspn(list, "(,"), *comma = strchr(end, ',');

        node -= strncmp(end, "(x", 2) == 0 ? max_int(leading_number(end + 2), 1) : 1;
        if (node < 0)
            break;
        list = comma ? comma + 1 : NULL;
    }
    return list;
}

struct host_rank host_rank(void)
{
    /* Slurm comes last: under mpirun, its variables describe the launcher's daemons. */
    static const struct {
        char index[28], count[28];
        bool lists_nodes;
    } launchers[] = {
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", false},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", false},
        {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", false},
        {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", false},
        {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", true},
    };

    for (int i = 0; i < COUNT_OF(launchers); i++) {
        const char *counts = secure_getenv(launchers[i].count);
        int index = rank_number(secure_getenv(launchers[i].index));
        int count = rank_number(launchers[i].lists_nodes ? own_item(counts) : counts);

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
