/* LU, Cholesky and QR as block algorithms on the caller's memory: the drivers of blocked_method.
 *
 * Each does a whole call through steps.h, and returns info. A driver is also rehearsed, so it
 * touches elements only in a step, or if steps_are_real. */
#pragma once

#include "routines/routine.h"

typedef int64_t blocked_driver(struct steps *steps, const struct call *call);

blocked_driver blocked_lu_factor, blocked_lu_solve, blocked_cholesky, blocked_triangular_solve,
    blocked_qr_factor, blocked_qr_form, blocked_qr_apply, blocked_gels;
