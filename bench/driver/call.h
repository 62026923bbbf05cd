/* Calls a routine through Fortran, CBLAS or cuBLAS, from its list of arguments. */
#pragma once

#include "driver/problem.h"

enum { CALL_WORDS = 28 };

/* Holds pointers into itself and into the problem, so neither may move. */
struct call {
    void *function, *cpu_function; /* the second is past any preload */
    intptr_t words[CALL_WORDS];
    union element values[CALL_WORDS];
    int count, lwork, info;
    enum type type;
    union element floats[2]; /* CBLAS's real scalars, which travel by value */
    int float_count;
    intptr_t *work;
};

/* False if the CPU library has no such routine. Makes the workspace query. */
bool call_prepare(struct call *call, const struct problem *p);

/* cuBLAS takes its handle and then the same arguments, with the operands at `device`. */
void call_prepare_cublas(struct call *call, const struct problem *p, const char *arguments,
                         void *handle, void *const device[OPERAND_COUNT]);

/* Returns cuBLAS's status; from the other interfaces the value means nothing. */
int call_run(const struct call *call);
