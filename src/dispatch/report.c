#include "dispatch/report.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/names.h"
#include "config/settings.h"

enum side { ON_GPU, ON_CPU, SIDES };

/* Whole numbers, so that threads can add to them without a lock. */
static struct totals {
    _Atomic int64_t calls[STATUS_COUNT];
    _Atomic int64_t ns[SIDES], flops[SIDES];
    _Atomic int64_t bytes_up, bytes_down, saved_ns, offloadable_ns;
} totals[ROUTINE_COUNT][TYPE_COUNT];

static atomic_bool has_totals;

bool report_is_wanted(void)
{
    const struct settings *settings = settings_get();

    return log_tracing() || settings->report || settings->report_file[0];
}

static void trace(const struct request *request, const struct outcome *outcome)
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

/* A child reports only its own calls. */
static void forget_totals(void)
{
    memset(totals, 0, sizeof totals);
}

void report_call(const struct request *request, const struct outcome *outcome)
{
    struct totals *sum = &totals[request->args.routine][request->args.type];
    enum side side = outcome->status == STATUS_OK ? ON_GPU : ON_CPU;
    int64_t ns = (int64_t)(1e9 * outcome->seconds);

    if (!has_totals && !atomic_exchange(&has_totals, true))
        pthread_atfork(NULL, NULL, forget_totals);
    sum->calls[outcome->status]++;
    sum->ns[side] += ns;
    sum->flops[side] += (int64_t)outcome->flops;
    if (side == ON_GPU) {
        sum->bytes_up += (int64_t)outcome->bytes_up;
        sum->bytes_down += (int64_t)outcome->bytes_down;
        if (outcome->cpu_estimate_s > 0)
            sum->saved_ns += (int64_t)(1e9 * outcome->cpu_estimate_s) - ns;
    } else if (outcome->cpu_estimate_s > outcome->gpu_estimate_s) {
        sum->offloadable_ns += ns;
    }
    if (log_tracing())
        trace(request, outcome);
}

static int64_t cpu_calls(const struct totals *sum)
{
    int64_t calls = 0;

    for (enum status status = STATUS_OK + 1; status < STATUS_COUNT; status++)
        calls += sum->calls[status];
    return calls;
}

static double seconds(int64_t ns)
{
    return 1e-9 * (double)ns;
}

/* Bytes outside ASCII need not be UTF-8, so each stands for the code point of its value. */
static void put_json_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool plain = *c >= ' ' && *c <= '~' && *c != '"' && *c != '\\';

        fprintf(out, plain ? "%c" : "\\u%04x", *c);
    }
    fputc('"', out);
}

static void put_json(FILE *out, const char *routine, const struct totals *sum)
{
    const char *separator = "";

    fprintf(out, "{\"pid\": %d, \"program\": ", getpid());
    put_json_string(out, program_invocation_short_name);
    fprintf(out, ", \"routine\": \"%s\"", routine);
    for (enum side side = 0; side < SIDES; side++) {
        const char *name = side == ON_GPU ? "gpu" : "cpu";

        fprintf(out, ", \"%s_calls\": %" PRId64 ", \"%s_seconds\": %.9f, \"%s_flops\": %" PRId64,
                name, side == ON_GPU ? sum->calls[STATUS_OK] : cpu_calls(sum), name,
                seconds(sum->ns[side]), name, sum->flops[side]);
    }
    fprintf(
        out,
        ", \"bytes_up\": %" PRId64 ", \"bytes_down\": %" PRId64
        ", \"estimated_seconds_saved\": %.9f, \"offloadable_cpu_seconds\": %.9f, \"reasons\": {",
        sum->bytes_up, sum->bytes_down, seconds(sum->saved_ns), seconds(sum->offloadable_ns));
    for (enum status status = STATUS_OK + 1; status < STATUS_COUNT; status++) {
        if (sum->calls[status] > 0) {
            fprintf(out, "%s\"%s\": %" PRId64, separator, status_key(status), sum->calls[status]);
            separator = ", ";
        }
    }
    fputs("}}\n", out);
}

static void put_row(FILE *out, const char *routine, const struct totals *sum)
{
    fprintf(out, "%-8s", routine);
    for (enum side side = 0; side < SIDES; side++)
        fprintf(out, " %9" PRId64 " %8.3f %8.1f",
                side == ON_GPU ? sum->calls[STATUS_OK] : cpu_calls(sum), seconds(sum->ns[side]),
                (double)sum->flops[side] / (double)max_int(sum->ns[side], 1));
    fprintf(out, " %9.1f %8.3f ", (double)(sum->bytes_up + sum->bytes_down) / MIB,
            seconds(sum->saved_ns));
    for (enum status status = STATUS_OK + 1; status < STATUS_COUNT; status++) {
        if (sum->calls[status] > 0)
            fprintf(out, " %s=%" PRId64, status_key(status), sum->calls[status]);
    }
    fputc('\n', out);
}

/* Returns the sums that the table's footer needs. */
static struct totals put_routines(FILE *out,
                                  void (*put)(FILE *, const char *, const struct totals *))
{
    struct totals all = {0};

    for (enum routine_id routine = 0; routine < ROUTINE_COUNT; routine++) {
        for (enum type type = 0; type < TYPE_COUNT; type++) {
            const struct totals *sum = &totals[routine][type];
            char name[16];

            if (sum->calls[STATUS_OK] + cpu_calls(sum) == 0)
                continue;
            snprintf(name, sizeof name, "%c%.8s", type_letter(type), routine_name(routine));
            put(out, name, sum);
            all.offloadable_ns += sum->offloadable_ns;
            for (enum status status = 0; status < STATUS_COUNT; status++)
                all.calls[status] += sum->calls[status];
        }
    }
    return all;
}

static void put_table(FILE *out)
{
    fprintf(out, "liftblas[%d]: report\n%-8s %9s %8s %8s %9s %8s %8s %9s %8s  %s\n", getpid(),
            "routine", "GPU calls", "seconds", "GFLOP/s", "CPU calls", "seconds", "GFLOP/s",
            "MiB moved", "saved s*", "why on the CPU");

    struct totals all = put_routines(out, put_row);
    fputs("* an estimate: the CPU's modelled time, less the time taken\n", out);
    for (enum status status = STATUS_OK + 1; status < STATUS_COUNT; status++) {
        if (all.calls[status] > 0)
            fprintf(out, "%s: %s\n", status_key(status), status_text(status));
    }
    if (all.offloadable_ns > 0)
        fprintf(out, "%.3f s went to CPU calls that a running GPU could speed up\n",
                seconds(all.offloadable_ns));
}

static void put_json_lines(FILE *out)
{
    put_routines(out, put_json);
}

/* In one write, so that processes that share the file keep their lines whole. */
static void write_whole(const char *path, void (*put)(FILE *))
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);

    if (out)
        put(out);
    if (!out || fclose(out) != 0 || !log_append(path, text, length))
        log_warn("cannot write the report to %s: %m", path);
    free(text);
}

__attribute__((destructor)) static void report_at_exit(void)
{
    if (!has_totals)
        return;

    const struct settings *settings = settings_get();
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);

    if (settings->report)
        write_whole(LOG_STDERR, put_table);
    if (settings->report_file[0])
        write_whole(settings->report_file, put_json_lines);
    uselocale(before);
    freelocale(plain);
}
