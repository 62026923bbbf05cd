/* What other threads, processes and jobs on the card do to a call's gain. A clock counts only once
 * such others have been seen, so a lone caller's routes repeat. */
#pragma once

#include "observe/totals.h"
#include "routines/method.h"
#include "runtime/crowd.h"

/* One call's. It starts as zero. */
struct contention {
    struct crowd crowd;
    const struct cpu_library *library;
    double card_s;              /* its estimate with the card to itself */
    double own_s;               /* the same with its share of the cores for copying */
    double model_s[SIDE_COUNT]; /* with the others, before what earlier calls have taught */
    double waits;               /* for the card */
    double turn_s;              /* of someone else's job on the card, or 0 */
    double began_s;
    bool is_contended, is_first;
};

/* For a call that would gain on a free card. Corrects its estimates, and may set STATUS_BUSY. */
void contention_judge(struct contention *contention, const struct call *call,
                      const struct cpu_library *library, struct readiness readiness,
                      struct outcome *outcome);

/* Before CUDA is started for such a call: asks whether someone else's job has the card. Returns
 * whether that is news, so that the call must be judged again. */
bool contention_ask(const struct contention *contention);

/* Whether a new context is worth having. The card must get through a good share of the calls that
 * all callers' cores do, and this call must gain well even with every other context in use. */
bool contention_has_room(const struct contention *contention, const struct outcome *outcome);

/* session_enter for such a call. Now and then it looks for other work on the card, and may set
 * STATUS_BUSY for that. Returns whether there is a session to leave. */
bool contention_enter(struct contention *contention, const struct call *call,
                      struct session *session, struct outcome *outcome);

/* After contention_judge, once the call is over on either side. */
void contention_learn(const struct contention *contention, const struct call *call,
                      const struct outcome *outcome);
