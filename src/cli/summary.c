/* Runs a program with a ledger, and adds that up. */
#include "cli/summary.h"

#include "cli/census.h"
#include "cli/cli.h"
#include "model/profile.h"
#include "runtime/runtime.h"

static void add_covered(struct summary *summary, const struct census *census, int row)
{
    struct totals *sum = &summary->totals[row];

    for (int page = 0; page < LEDGER_PAGES; page++)
        totals_add(sum, &census->ledger->pages[page].covered[row]);
    summary->gpu_calls += sum->calls[STATUS_OK];
    summary->lacks_gpu |= sum->calls[STATUS_NO_GPU] > 0;
    summary->part_s[PART_GPU] += census_wall_s(census, ACCOUNT_GPU + row, sum->ns[SIDE_GPU]);
    summary->part_s[PART_CPU] += census_wall_s(census, ACCOUNT_CPU + row, sum->ns[SIDE_CPU]);
    summary->saved_s += census_wall_s(census, ACCOUNT_GPU + row, sum->saved_ns);
    for (enum status status = 0; status < STATUS_COUNT; status++)
        summary->held_s[status] += census_wall_s(census, ACCOUNT_CPU + row, sum->held_ns[status]);
}

static void add_uncovered(struct summary *summary, const struct census *census, int row)
{
    const struct ledger_name *name = &census->ledger->names[row];
    struct uncovered routine = {.part = name->bypasses ? PART_BYPASSING : PART_UNCOVERED};
    char text[sizeof name->text + 1] = "";

    for (int page = 0; page < LEDGER_PAGES && name->hash; page++) {
        const struct ledger_sum *sum = &census->ledger->pages[page].uncovered[row];

        routine.calls += sum->calls;
        routine.seconds += census_wall_s(census, ACCOUNT_UNCOVERED + row, sum->ns);
        routine.inner_s += census_wall_s(census, ACCOUNT_UNCOVERED + row, sum->inner_ns);
    }
    if (routine.calls == 0)
        return;
    log_escape(routine.name, sizeof routine.name, memcpy(text, name->text, sizeof name->text));
    summary->part_s[routine.part] += routine.seconds;
    if (!ARRAY_APPEND(summary->uncovered, routine))
        CLI_FAIL(EXIT_BROKEN, "out of memory");
}

/* Workers have a core each, but would take turns on the card. */
static double card_saves_s(const struct census *census, int card)
{
    double saves_s = -MODEL_CUDA_START_S - MODEL_SOLVER_START_S;

    for (int page = 0; page < LEDGER_PAGES; page++) {
        for (int row = 0; row < TOTALS_ROWS; row++) {
            const struct ledger_forecast *sum = &census->ledger->pages[page].forecasts[row][card];

            saves_s +=
                census_wall_s(census, ACCOUNT_CPU + row, sum->cpu_ns) - totals_seconds(sum->gpu_ns);
        }
    }
    return max_real(saves_s, 0);
}

static int longer_first(const void *a, const void *b)
{
    double first = ((const struct uncovered *)a)->seconds;
    double second = ((const struct uncovered *)b)->seconds;

    return (first < second) - (first > second);
}

static void add_up(struct summary *summary, const struct census *census)
{
    double own_s = summary->run.seconds;

    for (int row = 0; row < TOTALS_ROWS; row++)
        add_covered(summary, census, row);
    for (int row = 0; row < LEDGER_NAMES; row++)
        add_uncovered(summary, census, row);
    if (summary->uncovered.count > 0)
        qsort(summary->uncovered.at, (size_t)summary->uncovered.count, sizeof(struct uncovered),
              longer_first);
    for (int card = 0; card < NAMED_CARDS; card++)
        summary->card_saves_s[card] = card_saves_s(census, card);
    for (enum part part = 0; part < PART_OWN; part++)
        own_s -= summary->part_s[part];
    summary->part_s[PART_OWN] = max_real(own_s, 0);
    summary->lacks_gpu = summary->gpu_calls == 0 && (summary->lacks_gpu || !presence_is_possible());
    summary->most_busy = census->most_busy;
    summary->is_overfull = census->ledger->is_overfull;
}

/* In one write, since MPI ranks share their stderr. */
static void print(const struct summary *summary)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    if (out)
        summary_print(out, summary);
    if (!out || fclose(out) != 0)
        CLI_FAIL(EXIT_BROKEN, "out of memory");
    log_append(LOG_STDERR, text, length);
    free(text);
}

const struct summary *summary_run(char **command_line)
{
    static struct census census;
    static struct summary summary = {.run = {.look = census_look, .context = &census}};

    census.ledger = ledger_create();
    if (!census.ledger)
        CLI_FAIL(EXIT_BROKEN, "cannot make shared memory for the report: %m");
    supervise_run(command_line, &summary.run);
    census_close(&census, summary.run.seconds);
    add_up(&summary, &census);
    print(&summary);
    return &summary;
}

const struct uncovered *summary_longest(const struct summary *summary, enum part part)
{
    for (int i = 0; i < summary->uncovered.count; i++) {
        if (summary->uncovered.at[i].part == part)
            return &summary->uncovered.at[i];
    }
    return NULL;
}
