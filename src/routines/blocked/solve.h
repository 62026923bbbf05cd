/* Solves with a triangle, for the blocked drivers. */
#pragma once

#include "routines/blocked/steps.h"

/* Fails the steps as check_regular fails a job. Returns the number of the first zero on the
 * diagonal, counted from 1; or 0. */
int64_t solve_check_diagonal(struct steps *steps, struct matrix t);

/* c = inverse(op(t)) c, where `op` is 'N', 'T' or 'C'. */
void solve_triangle(struct steps *steps, struct matrix t, bool is_unit, char op, struct matrix c);

/* c = inverse(l l') c, where l is the factor in either triangle. */
void solve_cholesky(struct steps *steps, struct matrix t, struct matrix c);
