#include "cli/census.h"

#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/sysfile.h"

/* As ps shows it: R for running. X if the thread has gone. */
static char state_of(int thread)
{
    char folder[48], text[128];

    snprintf(folder, sizeof folder, "/proc/%d/task/%d/", thread, thread);
    sysfile_read(folder, "stat", text, sizeof text);

    const char *name_end = strrchr(text, ')');
    return name_end && name_end[1] ? name_end[2] : 'X';
}

/* The program can write anything to the ledger. */
static int checked(int account)
{
    return account > 0 && account < ACCOUNT_COUNT ? account : ACCOUNT_OWN_CODE;
}

/* Where a page has the time of an account other than the program's own code. */
static _Atomic int64_t *time_in(struct ledger_page *page, int account)
{
    if (account >= ACCOUNT_UNCOVERED)
        return &page->uncovered[account - ACCOUNT_UNCOVERED].ns;
    if (account >= ACCOUNT_CPU)
        return &page->covered[account - ACCOUNT_CPU].ns[SIDE_CPU];
    return &page->covered[account - ACCOUNT_GPU].ns[SIDE_GPU];
}

/* A thread that ended within a call has left its time uncounted. */
static void count_unfinished(struct ledger_page *page, const struct ledger_thread *thread)
{
    int account = checked(thread->account ? thread->outer_account : ACCOUNT_OWN_CODE);

    if (account != ACCOUNT_OWN_CODE)
        *time_in(page, account) += max_int(clock_ns() - thread->uncounted_since_ns, 0);
    if (account >= ACCOUNT_UNCOVERED)
        page->uncovered[account - ACCOUNT_UNCOVERED].calls++;
}

static void add_sample(struct census_sample *sample, double seconds, int busy)
{
    sample->thread_s += seconds;
    sample->wall_s += seconds / busy;
}

double census_look(void *context)
{
    /* With many threads it looks less often, so that it takes at most this share of a core. */
    static const double EVERY_S = 0.01, CORE_SHARE = 0.02, READING_S = 20e-6;

    struct census *census = context;
    int accounts[LEDGER_THREADS], seen = 0, in_calls = 0, busy = 0;
    double now_s = clock_seconds(), since_s = census->looked_s > 0 ? now_s - census->looked_s : 0;

    census->looked_s = now_s;
    for (int i = 0; i < LEDGER_THREADS; i++) {
        struct ledger_thread *thread = &census->ledger->threads[i];
        int id = thread->id, account = checked(thread->account);

        if (id == 0)
            continue;
        seen++;

        char state = state_of(id);
        if (state == 'X' || state == 'Z') {
            count_unfinished(census->ledger->pages, thread);
            thread->account = ACCOUNT_OWN_CODE;
            thread->id = 0;
        } else if (account != ACCOUNT_OWN_CODE) {
            accounts[in_calls++] = account;
            busy++;
        } else {
            busy += state == 'R';
        }
    }
    for (int i = 0; i < in_calls; i++) {
        add_sample(&census->samples[accounts[i]], since_s, busy);
        add_sample(&census->all_samples, since_s, busy);
    }
    census->most_busy = (int)max_int(census->most_busy, busy);
    return max_real(EVERY_S, seen * READING_S / CORE_SHARE);
}

static int64_t account_ns(struct ledger *shared, int account)
{
    int64_t ns = 0;

    for (int page = 0; page < LEDGER_PAGES; page++)
        ns += *time_in(&shared->pages[page], account);
    return ns;
}

void census_close(struct census *census, double run_s)
{
    double calls_s = 0;

    for (int i = 0; i < LEDGER_THREADS; i++)
        count_unfinished(census->ledger->pages, &census->ledger->threads[i]);
    census->ledger->is_closed = true;
    for (int account = ACCOUNT_OWN_CODE + 1; account < ACCOUNT_COUNT; account++)
        calls_s += census_wall_s(census, account, account_ns(census->ledger, account));
    census->excess = max_real(calls_s / run_s - 1, 0);
}

double census_wall_s(const struct census *census, int account, int64_t ns)
{
    struct census_sample sample =
        census->samples[account].thread_s > 0 ? census->samples[account] : census->all_samples;

    double share = sample.thread_s > 0 ? sample.wall_s / sample.thread_s : 1;

    return totals_seconds(ns) * share / (1 + census->excess);
}
