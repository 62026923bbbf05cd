/* The kinds of value that a setting can take: for each a type, KIND_value, and a parser and
 * printer, KIND_kind. Nothing here depends on the locale. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"
#include "base/type.h"
#include "routine_list.h"

enum { GPUS_MAX = 16, VALUE_TEXT_BYTES = PATH_MAX };

enum tensor_use { TENSOR_OFF, TENSOR_ON, TENSOR_ALWAYS };

enum choice { CHOICE_OFF, CHOICE_ON, CHOICE_AUTO };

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

typedef bool toggle_value;
typedef enum choice choice_value;
typedef enum tensor_use tensor_use_value;
typedef enum log_level level_value;
typedef struct gpu_list gpu_list_value;
typedef struct memory_cap memory_cap_value;
typedef int threads_value;                    /* 0: from affinity and quota */
typedef int64_t edge_value;                   /* 0: planned */
typedef char library_value[PATH_MAX];         /* a soname or an absolute path; empty: none */
typedef char output_value[PATH_MAX];          /* an absolute path, for log_append */
typedef char optional_output_value[PATH_MAX]; /* the same; empty: none */

/* Already resolved: route.dgemm over route.gemm over route. */
typedef enum route routes_value[ROUTINE_COUNT][TYPE_COUNT];
typedef int64_t sizes_value[ROUTINE_COUNT][TYPE_COUNT]; /* negative: the cost model decides */

/* The functions take one value, or one element of a value that is per routine. */
struct value_kind {
    /* A failure may leave anything in `value`. */
    bool (*parse)(const char *text, void *value);
    /* Writes at most VALUE_TEXT_BYTES, which parse back to the same value. */
    void (*print)(const void *value, char *text);
    size_t bytes;
    const char *placeholder; /* in the help */
    const char *expected;    /* in an error */
    bool per_routine, is_path;
    bool is_switch; /* its key or flag alone means on */
};

extern const struct value_kind toggle_kind, choice_kind, tensor_use_kind, level_kind, gpu_list_kind,
    memory_cap_kind, threads_kind, edge_kind, library_kind, output_kind, optional_output_kind,
    routes_kind, sizes_kind;
