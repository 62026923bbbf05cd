#include "dispatch/trace.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/names.h"

void trace_call(const struct request *request, const struct outcome *outcome)
{
    static const struct {
        enum arg_name name;
        char word[5];
    } sizes[] = {{ARG_M, "m"}, {ARG_N, "n"}, {ARG_K, "k"}, {ARG_NRHS, "nrhs"}};
    const struct args *in = &request->args;
    bool on_gpu = outcome->status == STATUS_OK;
    int64_t us = (int64_t)(1e6 * outcome->seconds);
    char text[128] = "", more[32] = "";
    size_t length = 0;

    for (int i = 0; i < COUNT_OF(sizes) && !request->refusal; i++) {
        if (arg_has(in, sizes[i].name))
            length += (size_t)snprintf(text + length, sizeof text - length, " %s=%" PRId64,
                                       sizes[i].word, arg_int(in, sizes[i].name));
    }
    if (on_gpu && outcome->cards > 1)
        snprintf(more, sizeof more, " cards=%d", outcome->cards);
    log_trace("%c%s%s %s %s %" PRId64 ".%03d ms%s%s", type_letter(in->type),
              routine_name(in->routine), text, on_gpu ? "gpu" : "cpu",
              on_gpu ? outcome->grounds : status_key(outcome->status), us / 1000, (int)(us % 1000),
              more, on_gpu && outcome->used_split ? " bf16x6" : "");
}
