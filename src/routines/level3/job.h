#pragma once

#include "routines/routine.h"

/* A Level 3 routine's `run`. Nothing overlaps, so it beats a plan only on kept operands. */
void level3_run(struct job *job, const struct call *call);
