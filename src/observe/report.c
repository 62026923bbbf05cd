#include "observe/report.h"

#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/settings.h"
#include "observe/activity.h"

static struct totals totals[TOTALS_ROWS];
static atomic_bool has_handlers, has_totals;
static int spared_stderr = -1;
static _Thread_local struct tally tally __attribute__((tls_model("initial-exec")));

bool report_join(void)
{
    ledger_attach();
    if (ledger)
        pthread_atfork(NULL, NULL, activity_forget_row);
    return ledger != NULL;
}

bool report_is_wanted(void)
{
    const struct settings *settings = settings_get();

    return settings->report || settings->report_file[0] || ledger;
}

struct tally report_tally(void)
{
    return tally;
}

/* A child reports only its own calls. */
static void forget_totals(void)
{
    memset(totals, 0, sizeof totals);
    has_totals = false;
}

/* Many programs close stderr in an exit handler, to learn of write errors. This one runs before
 * those that were set before the first call. */
static void spare_stderr(void)
{
    if (fcntl(STDERR_FILENO, F_GETFD) == 0)
        spared_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* Whether a call stays on the CPU only for want of a running GPU, or by a setting. */
static bool is_circumstance(enum status status)
{
    switch (status) {
    case STATUS_STARTUP:
    case STATUS_BUSY:
    case STATUS_ROUTE:
    case STATUS_MIN_SIZE:
    case STATUS_NO_GPU:
    case STATUS_FORKED:
    case STATUS_NO_MEMORY:
    case STATUS_FAILED:
        return true;
    default:
        return false;
    }
}

/* `own` is the call's share of its `ns`. */
static void add_call(struct totals *sum, const struct outcome *outcome, int64_t ns,
                     struct tally own)
{
    enum side side = outcome->status == STATUS_OK ? SIDE_GPU : SIDE_CPU;

    sum->calls[outcome->status]++;
    sum->ns[side] += own.ns;
    totals_add_flops(sum, side, own.flops);
    if (own.ns < ns)
        sum->nesting_calls++;
    if (side == SIDE_CPU) {
        if (own.gainful_ns > 0)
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

void report_call(const struct args *in, const struct outcome *outcome, struct tally before)
{
    int row = totals_row(in->routine, in->type);
    int64_t ns = (int64_t)(1e9 * outcome->seconds);

    /* A routine that fails may have stopped at any point, so its work is not known. */
    bool has_failed = outcome->flops > 0 && arg_int_or(in, ARG_INFO, 0) != 0;
    double flops = has_failed ? 0 : outcome->flops;
    struct tally own = {.ns = max_int(ns - (tally.ns - before.ns), 0),
                        .flops = max_real(flops - (tally.flops - before.flops), 0)};
    int64_t unclaimed_ns = max_int(ns - (tally.gainful_ns - before.gainful_ns), 0);

    if (!has_totals && !atomic_exchange(&has_totals, true) &&
        !atomic_exchange(&has_handlers, true)) {
        pthread_atfork(NULL, NULL, forget_totals);
        atexit(spare_stderr);
    }
    if (outcome->status == STATUS_OK ||
        (is_circumstance(outcome->status) && outcome->cpu_estimate_s > outcome->gpu_estimate_s))
        own.gainful_ns = unclaimed_ns;
    tally = (struct tally){tally.ns + own.ns, tally.gainful_ns + own.gainful_ns,
                           tally.flops + own.flops};
    add_call(&totals[row], outcome, ns, own);
    if (!ledger)
        return;

    struct totals *shared = &activity_page()->covered[row];
    add_call(shared, outcome, ns, own);
    activity_note_counted(own.ns);

    /* The program cannot change the calls that a routine makes. Unless a GPU would gain on them,
     * their time goes with the reason of the outer call. */
    if (is_circumstance(outcome->status))
        shared->held_ns[outcome->status] += own.gainful_ns;
    else if (!activity_is_inner())
        shared->held_ns[outcome->status] += unclaimed_ns;
}

void report_uncovered(int row, int64_t ns, struct tally before)
{
    struct ledger_sum *sum = &activity_page()->uncovered[row];
    int64_t inner_ns = min_int(tally.ns - before.ns, ns);

    tally.ns += ns - inner_ns;
    sum->calls++;
    sum->ns += ns - inner_ns;
    if (inner_ns > 0)
        sum->inner_ns += inner_ns;
    activity_note_counted(ns - inner_ns);
}

static void put_table(FILE *out)
{
    fprintf(out, "liftblas[%d]: report\n", getpid());
    totals_put_table(out, totals);
}

static void put_json_lines(FILE *out)
{
    totals_put_json(out, totals);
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
    if (ledger) /* a call that this thread jumped out of is not to count as unfinished */
        activity_leave((struct activity){0});
    if (!has_totals)
        return;
    if (spared_stderr >= 0 && fcntl(STDERR_FILENO, F_GETFD) < 0)
        dup2(spared_stderr, STDERR_FILENO);

    const struct settings *settings = settings_get();
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);

    if (settings->report && (!ledger || ledger->is_closed))
        write_whole(LOG_STDERR, put_table);
    if (settings->report_file[0])
        write_whole(settings->report_file, put_json_lines);
    uselocale(before);
    freelocale(plain);
}
