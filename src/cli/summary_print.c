/* The text of a summary. */
#include <inttypes.h>

#include "base/arith.h"
#include "cli/summary.h"

enum { LABEL_COLUMNS = 32, ROUTINES_SHOWN = 8 };

static void put_time(FILE *out, const struct summary *summary, int indent, const char *label,
                     double seconds)
{
    fprintf(out, "%*s%-*s %9.3f s %4.0f%%", indent, "", LABEL_COLUMNS - indent, label, seconds,
            100 * seconds / summary->run.seconds);
}

static void put_routines(FILE *out, const struct summary *summary, enum part part)
{
    int count = 0;
    double rest_s = 0;

    for (int i = 0; i < summary->uncovered.count; i++) {
        const struct uncovered *routine = &summary->uncovered.at[i];

        if (routine->part != part)
            continue;
        if (count++ >= ROUTINES_SHOWN) {
            rest_s += routine->seconds;
            continue;
        }
        put_time(out, summary, 4, routine->name, routine->seconds);
        fprintf(out, "  %" PRId64 " call%s", routine->calls, routine->calls == 1 ? "" : "s");
        if (routine->inner_s >= 0.0005)
            fprintf(out, ", and %.3f s more in covered calls", routine->inner_s);
        fputc('\n', out);
    }
    if (count > ROUTINES_SHOWN) {
        put_time(out, summary, 4, "others", rest_s);
        fputc('\n', out);
    }
}

static void put_parts(FILE *out, const struct summary *summary)
{
    static const char *const labels[PARTS] = {
        [PART_GPU] = "calls on the GPU",
        [PART_CPU] = "calls on the CPU",
        [PART_UNCOVERED] = "routines that are not covered",
        [PART_BYPASSING] = "calls that bypass liftblas",
        [PART_OWN] = "the program's own code",
    };

    fprintf(out, "%-*s %9.3f s\n", LABEL_COLUMNS, "wall time", summary->run.seconds);
    for (enum part part = 0; part < PARTS; part++) {
        if (part == PART_BYPASSING && !summary_longest(summary, part))
            continue;
        put_time(out, summary, 2, labels[part], summary->part_s[part]);
        fputc('\n', out);
        put_routines(out, summary, part);
    }
    if (summary->most_busy > 1)
        fprintf(out,
                "Up to %d threads were busy at once. They share the wall time, and the table adds "
                "them up.\n",
                summary->most_busy);
    if (summary->is_overfull)
        fputs("There were too many routines to time, so some count as the program's own code.\n",
              out);
}

/* An estimate can take either time to zero. */
static double speedup(double before_s, double after_s)
{
    return max_real(before_s, 0.01 * after_s) / max_real(after_s, 0.01 * before_s);
}

static void put_gain(FILE *out, const struct summary *summary)
{
    double wall_s = summary->run.seconds;

    if (summary->gpu_calls > 0)
        fprintf(out, "Gain so far: %.2fx, against an estimated %.3f s without the GPU.\n",
                speedup(wall_s + summary->saved_s, wall_s), max_real(wall_s + summary->saved_s, 0));
    else
        fprintf(out, "Gain so far: none, since %s.\n",
                summary->lacks_gpu ? "no GPU can be used here" : "no call ran on the GPU");
}

static void put_cards(FILE *out, const struct summary *summary)
{
    double wall_s = summary->run.seconds, most_s = 0;

    for (int card = 0; card < NAMED_CARDS; card++)
        most_s = max_real(most_s, summary->card_saves_s[card]);
    if (most_s == 0) {
        fputs("By an estimate, no card would save more than CUDA takes to start.\n", out);
        return;
    }
    fputs("Estimates for a card in this machine, from its published rates, start-up included:\n",
          out);
    for (int card = 0; card < NAMED_CARDS; card++) {
        double there_s = max_real(wall_s - summary->card_saves_s[card], 0);

        fprintf(out, "  %-*s %9.3f s %4.1fx\n", LABEL_COLUMNS - 2, named_card_name(card), there_s,
                speedup(wall_s, there_s));
    }
}

void summary_print(FILE *out, const struct summary *summary)
{
    fprintf(out, "liftblas[%d]: report\n", summary->run.pid);
    put_parts(out, summary);
    fputc('\n', out);
    put_gain(out, summary);
    if (summary->lacks_gpu)
        put_cards(out, summary);
    summary_advise(out, summary);
    fputc('\n', out);
    totals_put_table(out, summary->totals);
}
