/* The memory that `liftblas --report` shares with all processes of its program. They add each call
 * to it as the call ends, so nothing is lost with a process that is killed. Nobody takes a lock. */
#pragma once

#include <stdbool.h>

#include "model/cards.h"
#include "observe/totals.h"

/* Threads add to different pages, so that many small calls do not fight over one cache line. */
enum { LEDGER_PAGES = 16, LEDGER_THREADS = 1024, LEDGER_NAMES = 2048, LEDGER_NAME_BYTES = 32 };

/* What a thread's time goes to: the start of a range, plus a row of the totals or of the names. */
enum {
    ACCOUNT_OWN_CODE,
    ACCOUNT_GPU,
    ACCOUNT_CPU = ACCOUNT_GPU + TOTALS_ROWS,
    ACCOUNT_UNCOVERED = ACCOUNT_CPU + TOTALS_ROWS,
    ACCOUNT_COUNT = ACCOUNT_UNCOVERED + LEDGER_NAMES
};

/* A routine whose calls do not come through liftblas's exports. */
struct ledger_name {
    _Atomic uint64_t hash; /* 0: the row is free */
    char text[LEDGER_NAME_BYTES];
    bool bypasses; /* it is covered, but the caller was bound straight to the CPU library */
};

struct ledger_page {
    _Alignas(64) struct totals covered[TOTALS_ROWS];
    /* The CPU's calls that a card would have taken: what they took, and what they would. */
    struct ledger_forecast {
        _Atomic int64_t cpu_ns, gpu_ns;
    } forecasts[TOTALS_ROWS][NAMED_CARDS];
    struct ledger_sum {
        _Atomic int64_t calls, ns;
        _Atomic int64_t inner_ns; /* of the calls that they made, which is not in `ns` */
    } uncovered[LEDGER_NAMES];
};

/* A thread takes a row at its first call. The launcher frees it when the thread has ended. */
struct ledger_thread {
    _Alignas(64) _Atomic int id; /* the kernel's; 0: the row is free */
    _Atomic int account;         /* of the innermost call */
    _Atomic int outer_account;
    /* When the outermost call began, plus what has been counted of the calls inside it. */
    _Atomic int64_t uncounted_since_ns;
};

struct ledger {
    char version[16];
    atomic_bool is_closed;   /* the launcher has printed the report */
    atomic_bool is_overfull; /* some routines that are not covered could not be timed */
    struct ledger_thread threads[LEDGER_THREADS];
    struct ledger_name names[LEDGER_NAMES];
    struct ledger_page pages[LEDGER_PAGES];
};

/* For the launcher: makes one, and names it in the environment. NULL sets errno. */
struct ledger *ledger_create(void);

/* As the library is loaded: maps the one that the environment names, if any. Keeps errno. */
void ledger_attach(void);

/* NULL unless that worked. */
extern struct ledger *ledger;

/* The row of this routine among the names, or -1 if they are all taken. */
int ledger_name_row(const char *name, bool bypasses);
