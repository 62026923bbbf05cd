/* Shows in the ledger which call a thread is in. Only for a process that has a ledger. These take
 * no lock, and keep errno and the floating-point state. */
#pragma once

#include "observe/ledger.h"

/* What a thread was doing before a call. */
struct activity {
    int account;
    bool is_inner;   /* another routine made that call */
    uintptr_t frame; /* of that call on the stack; 0 in the program's own code */
};

/* A call may never be left, since xerbla can jump or throw. It is forgotten at the next call that
 * does not lie deeper on the stack. */
struct activity activity_enter(int account);
void activity_leave(struct activity before);

/* Whether the present call was made by another routine, and not by the program. */
bool activity_is_inner(void);

/* The present call goes on under another account. */
void activity_change(int account);

/* So much of the outermost call's time is in the ledger now. */
void activity_note_counted(int64_t ns);

static inline bool activity_is_covered(struct activity activity)
{
    return activity.account >= ACCOUNT_GPU && activity.account < ACCOUNT_UNCOVERED;
}

/* The page that this thread adds to. */
struct ledger_page *activity_page(void);

/* For the child of a fork, whose thread needs a row of its own. */
void activity_forget_row(void);
