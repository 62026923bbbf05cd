/* The operands' memory: ordinary malloc, kept from case to case, and filled the same way each time.
 */
#pragma once

#include "driver/problem.h"

void operands_prepare(struct problem *p);

/* Undoes a call: refills what it overwrote and, under `fresh`, drops its output's pages. */
void operands_restore(const struct problem *p);

/* From the first element to the last, padding included. */
size_t operand_span_bytes(const struct operand *operand);

/* What must cross the link for this case, both ways added. A triangle counts as a triangle. */
double operands_link_bytes(const struct problem *p);

/* Uniform in (-1, 1), as a function of the index alone. */
static inline double random_at(uint64_t index)
{
    index *= 0x9e3779b97f4a7c15;
    index ^= index >> 32;
    index *= 0xd6e8feb86659fd93;
    return (double)(int64_t)(index ^ (index >> 32)) * 0x1p-63;
}
