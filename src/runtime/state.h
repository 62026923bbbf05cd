/* For the files of this folder: the state that they share, and what they do for each other. */
#pragma once

#include "runtime/runtime.h"

/* A thread that is alone in a session sets the cards up. */
extern struct runtime {
    struct cards cards;
    _Atomic enum status closed;
    atomic_bool discovered, started;
    _Atomic time_t warming_since;      /* 0 unless a thread of ours is starting CUDA */
    atomic_bool warms_behind, entered; /* the latter by a caller that came to compute */
    atomic_bool has_warmed;            /* that thread has ended */
    atomic_bool has_let_go;            /* of a card that had been open */
} runtime;

extern _Thread_local bool state_inside __attribute__((tls_model("initial-exec")));

/* A thread that starts CUDA needs the dynamic linker's lock, which a caller in a library's
 * constructor holds. So nobody waits for that thread for ever. */
bool state_warming_is_stuck(void);

/* The first process to claim the GPU side owns it. For its children it is closed. */
void fork_claim(void);

/* For an exit from another thread. Handlers run last first, so this follows each library's own. */
void exit_watch_again(void);

/* Inside a session. The second tells start_readiness which cards are left. */
void start_discover(void);
void start_publish_cards(void);

/* Inside a session: leaves a card alone until then, for this cause. */
void start_rest_card(struct card *card, enum status cause, double until_s);

/* Why no call can use a GPU just now, or STATUS_OK. Any thread. */
enum status start_closure(void);

/* The thread that gives memory back; and word to it that a session ends. */
void *idle_watch(void *unused);
void idle_note_use(void);

/* Has cuBLAS and cuSOLVER set themselves up on the current lease. Only the first must work. */
enum status warm_libraries(struct lease *lease);

/* For a card in exclusive-process mode: before a lease is opened, and alone once it is idle. */
void exclusive_prepare(struct lease *lease);
void exclusive_let_go(struct card *card);
