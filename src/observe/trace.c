#include "observe/trace.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/names.h"

void trace_call(const struct args *in, bool is_readable, const struct outcome *outcome)
{
    static const char words[ARG_COUNT][8] = ARG_WORDS;
    bool on_gpu = outcome->status == STATUS_OK;
    const char *scheme = on_gpu ? outcome->scheme : NULL;
    int64_t us = (int64_t)(1e6 * outcome->seconds);
    char text[128] = "", more[48] = "";
    size_t length = 0;

    for (const struct parameter *at = in->parameters; at->kind && is_readable; at++) {
        if (at->kind == KIND_SIZE)
            length += (size_t)snprintf(text + length, sizeof text - length, " %s=%" PRId64,
                                       words[at->name], arg_int(in, at->name));
    }
    if (on_gpu && outcome->cards > 1)
        snprintf(more, sizeof more, " cards=%d", outcome->cards);
    if (on_gpu && outcome->bytes_spared > 0)
        snprintf(more, sizeof more, " kept=%.0fMiB", outcome->bytes_spared / MIB);
    log_trace("%c%s%s %s %s %" PRId64 ".%03d ms%s%s%s", type_letter(in->type),
              routine_name(in->routine), text, on_gpu ? "gpu" : "cpu",
              on_gpu ? outcome->grounds : status_key(outcome->status), us / 1000, (int)(us % 1000),
              more, scheme ? " " : "", scheme ?: "");
}
