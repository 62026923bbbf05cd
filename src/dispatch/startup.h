/* When CUDA's start is worth its cost. With one caller, no clock is read. */
#pragma once

#include "dispatch/contention.h"

/* For a call that is to go to a GPU. It may set STATUS_STARTUP, STATUS_BUSY or STATUS_NO_MEMORY.
 * Returns whether CUDA's start is to begin with this call. Does nothing about that. */
bool startup_judge(const struct call *call, struct readiness readiness,
                   const struct contention *contention, struct outcome *outcome);

/* After that has returned true. If other processes are starting too, it may leave the call to the
 * CPU after all. Otherwise the start begins now, or with startup_note, or with the call's session.
 */
void startup_begin(const struct call *call, const struct contention *contention,
                   struct outcome *outcome);

/* Enters a call that the CPU has had with STATUS_STARTUP or STATUS_BUSY into the account. */
void startup_note(const struct outcome *outcome);

/* The same for one that has been judged STATUS_SLOWER. */
void startup_note_slower(const struct outcome *outcome);
