/* The settings. */
#pragma once

#include "config/value.h"

/* X(key, kind, default, help). A line makes the field of `struct settings`, the config key, the
 * variable, the flag and its help. The kinds, in value.h, give the type, parser and printer. */
#define SETTINGS_LIST(X)                                                                           \
    X(gpus, gpu_list, "all", "cards to use, counted after CUDA_VISIBLE_DEVICES")                   \
    X(route, routes, "auto", "where calls run")                                                    \
    X(min_size, sizes, "auto", "stay on the CPU below the work of this square size")               \
    X(cpu_blas, library, "auto", "library for CPU calls, instead of the program's own")            \
    X(gpu_memory, memory_cap, "auto", "most memory to use on each card")                           \
    X(threads, threads, "auto", "threads that copy to and from the cards")                         \
    X(tile, edge, "auto", "upper bound on a block's edge, for experiments")                        \
    X(panel, edge, "auto", "run LU, Cholesky and QR in panels this wide, for experiments")         \
    X(tensor_cores, tensor_use, "on", "large products may use them, at no loss of accuracy")       \
    X(keep, toggle, "on", "matrices that are used again unchanged stay on the card")               \
    X(warm, toggle, "off", "start CUDA in the background as the program starts")                   \
    X(huge_pages, choice, "auto", "huge pages for malloc; auto means in Octave and R only")        \
    X(log, level, "warn", "what to log; trace adds a line for each call")                          \
    X(log_file, output, "stderr", "where the log is appended")                                     \
    X(report, toggle, "off", "say on stderr at exit where the time went")                          \
    X(report_file, optional_output, "off", "append each routine's totals as JSON Lines")           \
    X(verify, toggle, "off", "spot-check GPU results on the CPU")                                  \
    X(device_pointers, toggle, "off", "operands may already be in GPU memory")

struct settings {
#define X(key, kind, fallback, help) kind##_value key;
    SETTINGS_LIST(X)
#undef X
};
