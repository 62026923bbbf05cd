#include "abi/stopwatch.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "observe/activity.h"
#include "observe/report.h"

enum { NO_ROW = -1, ROW_UNKNOWN = -2 };

extern const char stopwatch_code[];

static struct stopwatch {
    _Atomic uintptr_t target; /* stored last */
    uintptr_t unbound;        /* the first target, if that leads to the dynamic linker */
    _Atomic uintptr_t *slot;
    _Atomic int row; /* among the ledger's names, which it joins at its first call */
    bool bypasses;
    char name[LEDGER_NAME_BYTES];
} stopwatches[STOPWATCHES];
static atomic_int used;

struct lap {
    struct stopwatch *stopwatch;
    bool binds;
    int row; /* NO_ROW: the call is not counted */
    struct activity around;
    struct tally before;
    int64_t began_ns;
};

_Static_assert(sizeof(struct lap) <= LAP_BYTES, "stopwatch_entry.S has room for a lap");

static uintptr_t address_of(const struct stopwatch *stopwatch)
{
    return (uintptr_t)stopwatch_code + STOPWATCH_BYTES * (uintptr_t)(stopwatch - stopwatches);
}

uintptr_t stopwatch_for(uintptr_t target, uintptr_t *slot, const char *name, bool bypasses)
{
    /* An address may belong to another routine by now, if its library was unloaded. */
    for (int i = 0, count = (int)min_int(used, STOPWATCHES); i < count && !slot; i++) {
        if (stopwatches[i].target == target && !strcmp(stopwatches[i].name, name))
            return address_of(&stopwatches[i]);
    }

    int index = used++;
    if (index >= STOPWATCHES) {
        ledger->is_overfull = true;
        return 0;
    }

    struct stopwatch *stopwatch = &stopwatches[index];
    memcpy(stopwatch->name, name, strnlen(name, sizeof stopwatch->name - 1));
    stopwatch->bypasses = bypasses;
    stopwatch->row = ROW_UNKNOWN;
    stopwatch->unbound = slot ? target : 0;
    stopwatch->slot = (_Atomic uintptr_t *)slot;
    stopwatch->target = target;
    return address_of(stopwatch);
}

/* The kernel reads the set before it finds that the request is invalid. */
static bool is_readable(uintptr_t address)
{
    int error = errno;
    bool readable = syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) == 0 || errno != EFAULT;

    errno = error;
    return readable;
}

/* A coroutine's stack may end just above its first frame. */
static uint64_t words_to_copy(uintptr_t arguments)
{
    uintptr_t next_page = (uintptr_t)round_up((int64_t)arguments, PAGE_BYTES);
    uint64_t words = (next_page - arguments) / 8;

    return words >= STOPWATCH_WORDS || is_readable(next_page) ? STOPWATCH_WORDS : words;
}

struct lap_call stopwatch_start(struct lap *lap, int index, uintptr_t arguments)
{
    struct stopwatch *stopwatch = &stopwatches[index];
    struct lap_call call = {stopwatch->target, words_to_copy(arguments)};

    if (stopwatch->row == ROW_UNKNOWN)
        stopwatch->row = ledger_name_row(stopwatch->name, stopwatch->bypasses);
    lap->stopwatch = stopwatch;
    lap->binds = call.target == stopwatch->unbound;
    lap->row = session_is_inside() ? NO_ROW : stopwatch->row;
    if (lap->row == NO_ROW)
        return call;

    /* A call from a covered routine, such as R's LINPACK makes, is a part of that routine. */
    lap->around = activity_enter(ACCOUNT_UNCOVERED + lap->row);
    if (activity_is_covered(lap->around)) {
        activity_leave(lap->around);
        lap->row = NO_ROW;
        return call;
    }
    lap->before = report_tally();
    lap->began_ns = clock_ns();
    return call;
}

/* The dynamic linker has bound the routine during its first call, over the stopwatch's address. */
static void take_slot_back(struct stopwatch *stopwatch)
{
    uintptr_t bound = *stopwatch->slot;

    if (bound != address_of(stopwatch)) {
        stopwatch->target = bound;
        *stopwatch->slot = address_of(stopwatch);
    }
}

void stopwatch_stop(const struct lap *lap)
{
    if (lap->row != NO_ROW) {
        report_uncovered(lap->row, clock_ns() - lap->began_ns, lap->before);
        activity_leave(lap->around);
    }
    if (lap->binds)
        take_slot_back(lap->stopwatch);
}
