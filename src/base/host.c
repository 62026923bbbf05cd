#include "base/host.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"

static void read_text(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);

    text[max_int(length, 0)] = '\0';
    if (file >= 0)
        close(file);
}

double host_read_number(const char *path, double otherwise)
{
    char text[32], *end;

    read_text(path, text, sizeof text);
    long long value = strtoll(text, &end, 10);
    return end == text ? otherwise : (double)value;
}

/* The tightest quota from this process's cgroup up to the root, in cores. */
static int64_t quota_cores(void)
{
    char groups[1024], path[1100], text[64], *end;
    double quota = host_read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", -1);
    double period = host_read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", -1);
    int64_t cores = quota > 0 && period > 0 ? div_up((int64_t)quota, (int64_t)period) : INT_MAX;

    read_text("/proc/self/cgroup", groups, sizeof groups);
    char *group = strstr(groups, "0::/");
    if (!group)
        return cores;
    group += 3;
    for (char *cut = group + strcspn(group, "\n"); cut; cut = strrchr(group, '/')) {
        *cut = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpu.max", group);
        read_text(path, text, sizeof text);

        int64_t allowed_us = strtoll(text, &end, 10), period_us = strtoll(end, NULL, 10);
        if (allowed_us > 0 && period_us > 0)
            cores = min_int(cores, div_up(allowed_us, period_us));
    }
    return cores;
}

int host_core_share(void)
{
    static atomic_int known;
    int cores = known;

    if (cores == 0) {
        int64_t all = min_int(sysconf(_SC_NPROCESSORS_ONLN), quota_cores());

        cores = (int)max_int(all / host_rank().count, 1);
        known = cores;
    }
    return cores;
}

int host_cores(void)
{
    static atomic_int known;
    int cores = known;
    cpu_set_t mask;

    if (cores > 0)
        return cores;
    cores = host_core_share();
    if (sched_getaffinity(0, sizeof mask, &mask) == 0)
        cores = (int)min_int(cores, CPU_COUNT(&mask));
    known = cores;
    return cores;
}

static int variable_number(const char *name)
{
    const char *text = secure_getenv(name);

    return text && *text >= '0' && *text <= '9' ? (int)min_int(strtol(text, NULL, 10), INT_MAX)
                                                : -1;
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
