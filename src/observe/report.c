#include "observe/report.h"

#include <errno.h>
#include <fcntl.h>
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

static struct totals {
    _Atomic int64_t calls[STATUS_COUNT];
    _Atomic int64_t ns[SIDES];
    _Atomic double flops[SIDES]; /* a GPU passes 2^63 within days */
    _Atomic int64_t bytes_up, bytes_down, kept_calls, bytes_spared, saved_ns, offloadable_ns;
} totals[ROUTINE_COUNT][TYPE_COUNT];

static atomic_bool has_handlers, has_totals, has_nested;
static int spared_stderr = -1;
static _Thread_local struct tally tally __attribute__((tls_model("initial-exec")));

bool report_is_wanted(void)
{
    const struct settings *settings = settings_get();

    return settings->report || settings->report_file[0];
}

struct tally report_tally(void)
{
    return tally;
}

/* A child reports only its own calls. */
static void forget_totals(void)
{
    memset(totals, 0, sizeof totals);
    has_totals = has_nested = false;
}

/* Many programs close stderr in an exit handler, to learn of write errors. This one runs before
 * those that were set before the first call. */
static void spare_stderr(void)
{
    if (fcntl(STDERR_FILENO, F_GETFD) == 0)
        spared_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static void add_real(_Atomic double *sum, double more)
{
    double seen = *sum;

    while (!atomic_compare_exchange_weak(sum, &seen, seen + more))
        continue;
}

/* Whether a call stayed on the CPU only for want of a running GPU, or by a setting. */
static bool is_offloadable(const struct outcome *outcome)
{
    switch (outcome->status) {
    case STATUS_STARTUP:
    case STATUS_BUSY:
    case STATUS_ROUTE:
    case STATUS_MIN_SIZE:
    case STATUS_NO_GPU:
    case STATUS_FORKED:
    case STATUS_NO_MEMORY:
    case STATUS_FAILED:
        return outcome->cpu_estimate_s > outcome->gpu_estimate_s;
    default:
        return false;
    }
}

void report_call(const struct args *in, const struct outcome *outcome, struct tally before)
{
    struct totals *sum = &totals[in->routine][in->type];
    enum side side = outcome->status == STATUS_OK ? ON_GPU : ON_CPU;
    int64_t ns = (int64_t)(1e9 * outcome->seconds);
    struct tally own = {.ns = max_int(ns - (tally.ns - before.ns), 0),
                        .flops = max_real(outcome->flops - (tally.flops - before.flops), 0)};

    if (!has_totals && !atomic_exchange(&has_totals, true) &&
        !atomic_exchange(&has_handlers, true)) {
        pthread_atfork(NULL, NULL, forget_totals);
        atexit(spare_stderr);
    }
    if (tally.ns != before.ns)
        has_nested = true;
    if (side == ON_GPU || is_offloadable(outcome))
        own.gainful_ns = max_int(ns - (tally.gainful_ns - before.gainful_ns), 0);
    tally = (struct tally){tally.ns + own.ns, tally.gainful_ns + own.gainful_ns,
                           tally.flops + own.flops};
    sum->calls[outcome->status]++;
    sum->ns[side] += own.ns;
    add_real(&sum->flops[side], own.flops);
    if (side == ON_CPU) {
        sum->offloadable_ns += own.gainful_ns;
        return;
    }
    sum->bytes_up += (int64_t)outcome->bytes_up;
    sum->bytes_down += (int64_t)outcome->bytes_down;
    sum->kept_calls += outcome->bytes_spared > 0;
    sum->bytes_spared += (int64_t)outcome->bytes_spared;
    if (outcome->cpu_estimate_s > 0)
        sum->saved_ns += (int64_t)(1e9 * outcome->cpu_estimate_s) - ns;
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

/* The length of the UTF-8 sequence of two or more bytes that starts here, or 0. */
static int utf8_length(const unsigned char *c)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = (*c >= 0xc0) * 2 + (*c >= 0xe0) + (*c >= 0xf0);
    uint32_t code = *c & 0xffU >> (length + 1);

    for (int i = 1; i < length; i++) {
        if (c[i] >> 6 != 2)
            return 0;
        code = code << 6 | (c[i] & 0x3fU);
    }
    return *c < 0xf8 && code >= least[length] && code <= 0x10ffff && code >> 11 != 0x1b ? length
                                                                                        : 0;
}

/* JSON is UTF-8, and a file's name need not be. */
static void put_json_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        int length = *c >= ' ' && *c <= '~' && *c != '"' && *c != '\\' ? 1 : utf8_length(c);

        if (length > 0)
            fwrite(c, 1, (size_t)length, out);
        else
            fprintf(out, "\\u%04x", *c < 0x80 ? *c : 0xfffd);
        c += max_int(length, 1);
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

        fprintf(out, ", \"%s_calls\": %" PRId64 ", \"%s_seconds\": %.9f, \"%s_flops\": %.0f", name,
                side == ON_GPU ? sum->calls[STATUS_OK] : cpu_calls(sum), name,
                seconds(sum->ns[side]), name, sum->flops[side]);
    }
    fprintf(
        out,
        ", \"bytes_up\": %" PRId64 ", \"bytes_down\": %" PRId64 ", \"kept_calls\": %" PRId64
        ", \"bytes_spared\": %" PRId64
        ", \"estimated_seconds_saved\": %.9f, \"offloadable_cpu_seconds\": %.9f, \"reasons\": {",
        sum->bytes_up, sum->bytes_down, sum->kept_calls, sum->bytes_spared, seconds(sum->saved_ns),
        seconds(sum->offloadable_ns));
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
                sum->flops[side] / (double)max_int(sum->ns[side], 1));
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
            all.kept_calls += sum->kept_calls;
            all.bytes_spared += sum->bytes_spared;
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
    if (has_nested)
        fputs("the calls that a CPU routine made are counted in their own rows, not in its row\n",
              out);
    for (enum status status = STATUS_OK + 1; status < STATUS_COUNT; status++) {
        if (all.calls[status] > 0)
            fprintf(out, "%s: %s\n", status_key(status), status_text(status));
    }
    if (all.kept_calls > 0)
        fprintf(out,
                "%" PRId64 " calls found their matrices kept on the GPU, which spared %.1f MiB\n",
                all.kept_calls, (double)all.bytes_spared / MIB);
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
    if (spared_stderr >= 0 && fcntl(STDERR_FILENO, F_GETFD) < 0)
        dup2(spared_stderr, STDERR_FILENO);

    const struct settings *settings = settings_get();
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);

    if (settings->report)
        write_whole(LOG_STDERR, put_table);
    if (settings->report_file[0])
        write_whole(settings->report_file, put_json_lines);
    uselocale(before);
    freelocale(plain);
}
