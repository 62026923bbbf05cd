/* What the calls of each covered routine add up to, and its text as a table and as JSON. */
#pragma once

#include <stdatomic.h>
#include <stdio.h>

#include "base/names.h"
#include "base/status.h"
#include "base/type.h"

enum side { SIDE_GPU, SIDE_CPU, SIDE_COUNT };

struct totals {
    _Atomic int64_t calls[STATUS_COUNT];
    _Atomic int64_t held_ns[STATUS_COUNT]; /* the CPU time that each reason is to blame for */
    _Atomic int64_t ns[SIDE_COUNT];
    _Atomic double flops[SIDE_COUNT]; /* a GPU passes 2^63 within days */
    _Atomic int64_t bytes_up, bytes_down, kept_calls, bytes_spared, saved_ns, offloadable_ns;
    _Atomic int64_t nesting_calls; /* those that made calls of their own */
};

enum { TOTALS_ROWS = ROUTINE_COUNT * TYPE_COUNT };

static inline int totals_row(enum routine_id routine, enum type type)
{
    return (int)routine * TYPE_COUNT + (int)type;
}

static inline double totals_seconds(int64_t ns)
{
    return 1e-9 * (double)ns;
}

void totals_add_flops(struct totals *sum, enum side side, double flops);
void totals_add(struct totals *sum, const struct totals *more);

/* Both leave out the routines that were not called. The table has no heading. */
void totals_put_table(FILE *out, const struct totals rows[TOTALS_ROWS]);
void totals_put_json(FILE *out, const struct totals rows[TOTALS_ROWS]);
