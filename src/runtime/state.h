/* For the files of this folder: the state that they share, and what they do for each other. */
#pragma once

#include "runtime/runtime.h"

/* The lock guards whatever is not atomic. */
extern struct runtime {
    pthread_mutex_t lock;
    struct cards cards;
    _Atomic enum status closed;
    atomic_bool discovered, started;
    _Atomic time_t warming_since;      /* 0 unless a thread of ours is starting CUDA */
    atomic_bool warms_behind, entered; /* the latter by a caller that came to compute */
} runtime;

extern _Thread_local bool state_inside __attribute__((tls_model("initial-exec")));

/* A thread that starts CUDA needs the dynamic linker's lock, which a caller in a library's
 * constructor holds. So nobody waits for that thread for ever. */
bool state_warming_is_stuck(void);
bool state_lock_unless_stuck(void);

/* The first process to claim the GPU side owns it. For its children it is closed. */
void fork_claim(void);
bool fork_is_owner(void);

/* For an exit from another thread. Handlers run last first, so this follows each library's own. */
void exit_watch_again(void);

/* Under the lock. The second tells start_readiness which cards are left. */
void start_discover(void);
void start_publish_cards(void);

/* The thread that gives memory back; and, under the lock, word to it that a session ends. */
void *idle_watch(void *unused);
void idle_note_use(void);
