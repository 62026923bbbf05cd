#include "config/nvblas.h"

#include "base/arith.h"
#include "config/word.h"

static const struct {
    const char *name; /* one that ends in _ is followed by a routine */
    enum nvblas_meaning meaning;
    enum setting_id setting;
    const char *implied;
} keywords[] = {
    {"NVBLAS_CPU_BLAS_LIB", NVBLAS_SETTING, .setting = SETTING_cpu_blas},
    {"NVBLAS_GPU_LIST", NVBLAS_SETTING, .setting = SETTING_gpus},
    {"NVBLAS_LOGFILE", NVBLAS_SETTING, .setting = SETTING_log_file},
    {"NVBLAS_TRACE_LOG_ENABLED", NVBLAS_SWITCH, SETTING_log, "trace"},
    {"NVBLAS_GPU_DISABLED_", NVBLAS_SWITCH, SETTING_route, "cpu"},
    {"NVBLAS_TILE_DIM", .meaning = NVBLAS_UNNEEDED},
    {"NVBLAS_AUTOPIN_MEM_ENABLED", .meaning = NVBLAS_UNNEEDED},
    {"NVBLAS_CPU_RATIO_", .meaning = NVBLAS_UNNEEDED},
};

struct nvblas_keyword nvblas_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(keywords); i++) {
        const char *rest = word_after(name, keywords[i].name);
        struct key key = key_general(keywords[i].setting);

        if (rest && (word_fold(rest[-1]) == '_' ? key_narrow(&key, rest) : !*rest))
            return (struct nvblas_keyword){keywords[i].meaning, key, keywords[i].implied};
    }
    return (struct nvblas_keyword){.meaning = NVBLAS_UNKNOWN};
}
