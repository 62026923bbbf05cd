#include "observe/totals.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/arith.h"

void totals_add_flops(struct totals *sum, enum side side, double flops)
{
    double seen = sum->flops[side];

    while (!atomic_compare_exchange_weak(&sum->flops[side], &seen, seen + flops))
        continue;
}

void totals_add(struct totals *sum, const struct totals *more)
{
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        sum->calls[status] += more->calls[status];
        sum->held_ns[status] += more->held_ns[status];
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        sum->ns[side] += more->ns[side];
        totals_add_flops(sum, side, more->flops[side]);
    }
    sum->bytes_up += more->bytes_up;
    sum->bytes_down += more->bytes_down;
    sum->kept_calls += more->kept_calls;
    sum->bytes_spared += more->bytes_spared;
    sum->saved_ns += more->saved_ns;
    sum->offloadable_ns += more->offloadable_ns;
    sum->nesting_calls += more->nesting_calls;
}

static int64_t cpu_calls(const struct totals *sum)
{
    int64_t calls = 0;

    for (enum status status = STATUS_OK + 1; status < STATUS_COUNT; status++)
        calls += sum->calls[status];
    return calls;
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
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const char *name = side == SIDE_GPU ? "gpu" : "cpu";

        fprintf(out, ", \"%s_calls\": %" PRId64 ", \"%s_seconds\": %.9f, \"%s_flops\": %.0f", name,
                side == SIDE_GPU ? sum->calls[STATUS_OK] : cpu_calls(sum), name,
                totals_seconds(sum->ns[side]), name, sum->flops[side]);
    }
    fprintf(
        out,
        ", \"bytes_up\": %" PRId64 ", \"bytes_down\": %" PRId64 ", \"kept_calls\": %" PRId64
        ", \"bytes_spared\": %" PRId64
        ", \"estimated_seconds_saved\": %.9f, \"offloadable_cpu_seconds\": %.9f, \"reasons\": {",
        sum->bytes_up, sum->bytes_down, sum->kept_calls, sum->bytes_spared,
        totals_seconds(sum->saved_ns), totals_seconds(sum->offloadable_ns));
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
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        fprintf(out, " %9" PRId64 " %8.3f",
                side == SIDE_GPU ? sum->calls[STATUS_OK] : cpu_calls(sum),
                totals_seconds(sum->ns[side]));
        if (sum->flops[side] > 0)
            fprintf(out, " %8.1f", sum->flops[side] / (double)max_int(sum->ns[side], 1));
        else
            fprintf(out, " %8s", "-");
    }
    fprintf(out, " %9.1f %8.3f ", (double)(sum->bytes_up + sum->bytes_down) / MIB,
            totals_seconds(sum->saved_ns));
    for (enum status status = STATUS_OK + 1; status < STATUS_COUNT; status++) {
        if (sum->calls[status] > 0)
            fprintf(out, " %s=%" PRId64, status_key(status), sum->calls[status]);
    }
    fputc('\n', out);
}

static bool is_empty(const struct totals *sum)
{
    return sum->calls[STATUS_OK] + cpu_calls(sum) + sum->ns[SIDE_GPU] + sum->ns[SIDE_CPU] == 0;
}

static void put_rows(FILE *out, const struct totals *rows,
                     void (*put)(FILE *, const char *, const struct totals *))
{
    for (enum routine_id routine = 0; routine < ROUTINE_COUNT; routine++) {
        for (enum type type = 0; type < TYPE_COUNT; type++) {
            const struct totals *sum = &rows[totals_row(routine, type)];
            char name[16];

            snprintf(name, sizeof name, "%c%.8s", type_letter(type), routine_name(routine));
            if (!is_empty(sum))
                put(out, name, sum);
        }
    }
}

void totals_put_table(FILE *out, const struct totals rows[TOTALS_ROWS])
{
    struct totals all = {0};

    for (int row = 0; row < TOTALS_ROWS; row++)
        totals_add(&all, &rows[row]);
    if (is_empty(&all))
        return;
    fprintf(out, "%-8s %9s %8s %8s %9s %8s %8s %9s %8s  %s\n", "routine", "GPU calls", "seconds",
            "GFLOP/s", "CPU calls", "seconds", "GFLOP/s", "MiB moved", "saved s*",
            "why on the CPU");
    put_rows(out, rows, put_row);
    fputs("* an estimate: the CPU's modelled time, less the time taken\n", out);
    if (all.nesting_calls > 0)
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
                totals_seconds(all.offloadable_ns));
}

void totals_put_json(FILE *out, const struct totals rows[TOTALS_ROWS])
{
    put_rows(out, rows, put_json);
}
