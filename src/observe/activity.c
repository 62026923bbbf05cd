#include "observe/activity.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* The launcher only samples these, so their order does not matter. */
#define PUBLISH(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

static _Thread_local struct {
    struct activity now;
    struct ledger_thread *row;
    unsigned page;
} own __attribute__((tls_model("initial-exec")));

/* A thread has a row already if its process has replaced itself. Where none is free, its calls
 * still count, but the launcher does not see it. */
static struct ledger_thread *take_row(int id)
{
    static struct ledger_thread unseen;

    for (int i = 0; i < LEDGER_THREADS; i++) {
        if (ledger->threads[i].id == id)
            return &ledger->threads[i];
    }
    for (int i = 0; i < LEDGER_THREADS; i++) {
        int none = 0;

        if (atomic_compare_exchange_strong(&ledger->threads[i].id, &none, id))
            return &ledger->threads[i];
    }
    return &unseen;
}

static struct ledger_thread *own_row(void)
{
    if (!own.row) {
        own.row = take_row((int)syscall(SYS_gettid));
        own.page = (uintptr_t)own.row / sizeof *own.row % LEDGER_PAGES;
    }
    return own.row;
}

__attribute__((noinline)) struct activity activity_enter(int account)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    struct activity before = frame < own.now.frame ? own.now : (struct activity){0};
    struct ledger_thread *row = own_row();

    if (!before.frame) {
        PUBLISH(row->uncounted_since_ns, clock_ns());
        PUBLISH(row->outer_account, account);
    }

    /* Netlib's CBLAS only passes the program's call on to the Fortran routine. */
    bool is_passed_on = before.account - ACCOUNT_CPU == account - ACCOUNT_GPU;
    own.now = (struct activity){account, is_passed_on ? before.is_inner : before.frame != 0, frame};
    PUBLISH(row->account, account);
    return before;
}

void activity_leave(struct activity before)
{
    own.now = before;
    if (own.row)
        PUBLISH(own.row->account, before.account);
}

bool activity_is_inner(void)
{
    return own.now.is_inner;
}

void activity_change(int account)
{
    struct ledger_thread *row = own_row();

    if (row->outer_account == own.now.account)
        PUBLISH(row->outer_account, account);
    own.now.account = account;
    PUBLISH(row->account, account);
}

void activity_note_counted(int64_t ns)
{
    struct ledger_thread *row = own_row();

    PUBLISH(row->uncounted_since_ns, row->uncounted_since_ns + ns);
}

struct ledger_page *activity_page(void)
{
    own_row();
    return &ledger->pages[own.page];
}

void activity_forget_row(void)
{
    own.row = NULL;
    own.now = (struct activity){0};
}
