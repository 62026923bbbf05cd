/* LAPACK's laswp, on the copy threads. */
#pragma once

#include "routines/blocked/steps.h"

/* For each i of `rows` in turn, or `backward`, swaps row i of `m` with row ipiv(i). `m` is a
 * storage view with all rows of the caller's matrix. */
void swap_rows(struct steps *steps, struct matrix m, struct range rows, bool backward);
