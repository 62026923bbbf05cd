/* The values in force: flags, variables, the config file and defaults, merged. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"
#include "base/type.h"
#include "routine_list.h"

enum { GPUS_MAX = 16 };

enum route { ROUTE_AUTO, ROUTE_GPU, ROUTE_CPU };

struct gpu_list {
    int count;       /* 0 means all */
    bool like_first; /* with count 0: only device 0 and the cards of its model */
    int index[GPUS_MAX];
};

/* At most one is not zero. Both zero: no cap. */
struct memory_cap {
    int64_t bytes;
    int percent;
};

struct settings {
    struct gpu_list gpus;
    /* Already resolved: route.dgemm over route.gemm over route. */
    enum route route[ROUTINE_COUNT][TYPE_COUNT];
    int64_t min_size[ROUTINE_COUNT][TYPE_COUNT]; /* negative: the cost model decides */
    char cpu_blas[PATH_MAX];                     /* empty: the program's own */
    struct memory_cap gpu_memory;
    int threads;  /* 0: from affinity and quota */
    int64_t tile; /* 0: planned */
    bool warm, huge_pages;
    enum log_level log;
    char log_file[PATH_MAX]; /* empty: stderr */
    bool report;
    char report_file[PATH_MAX]; /* empty: none */
    bool verify, device_pointers;
};

/* Loads on the first call, from any thread; configures the log and warns of each problem once. */
const struct settings *settings_get(void);

/* Whether `warm` is on. For load time: prints nothing, allocates nothing that it keeps, and leaves
 * settings_get to read the environment as it is at the first BLAS call. */
bool settings_peek_warm(void);
