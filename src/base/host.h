/* What this process may use of the machine. */
#pragma once

#include <stdbool.h>

/* Cores that the cgroup quota and the other local MPI ranks leave; at least 1. */
int host_core_share(void);

/* The same, within the affinity mask of the first thread to ask. */
int host_cores(void);

/* This process's place among the MPI or Slurm ranks on the machine: 0 of 1 if it is alone. */
struct host_rank {
    int index, count;
};

struct host_rank host_rank(void);

/* Whether it is a worker of joblib's default backend, loky, as scikit-learn's `n_jobs` makes. */
bool host_is_joblib_worker(void);
