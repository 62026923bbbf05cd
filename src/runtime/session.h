/* The life of the GPU side: lazy start, one caller at a time, idling, fork and exit. */
#pragma once

#include "base/signals.h"
#include "runtime/fleet.h"

struct job;

/* What the policy may know without a lock. */
struct outlook {
    enum status closed;            /* why no call can use a GPU any more, or STATUS_OK */
    const struct gpu_rates *rates; /* of the best card for the type; NULL until it is known */
    bool started, solver_started;  /* their start-up is paid for */
};

/* What a thread of ours finds as it starts CUDA is withheld until a caller has entered to compute
 * or has waited for it, so that no route depends on how far that thread has come. */
struct outlook session_outlook(enum type type);

/* The outlook after waiting until that thread, if there is one, knows the cards. It may still be
 * opening one, so `started` says nothing. */
struct outlook session_await_outlook(enum type type);

/* The host memory that CUDA's start has yet to take; 0 once a card is open. */
int64_t session_start_bytes(void);

/* A thread's stay on the GPU side, and what it must find unchanged afterwards. */
struct session {
    struct fleet *fleet;
    struct deferral signals;
    int cancel_state, capture_mode;
    unsigned float_control;
    struct cuda_context *context;
    bool has_context;
};

/* The program's own device memory can be reached even if no card is in use for computing. */
enum session_purpose { SESSION_FOR_COMPUTING, SESSION_FOR_WARMING, SESSION_FOR_DEVICE_MEMORY };

/* Waits for the GPU side, and starts the driver on first use. After STATUS_OK the caller must
 * leave. In between, signal handlers wait: one that jumped out would leave copies running. */
enum status session_enter(struct session *session, enum session_purpose purpose);
void session_leave(struct session *session);

/* Inside a session: opens a member's card if need be, and makes it current. */
enum status session_use(struct member *member);
void session_note_solver_started(void);

/* Inside a session: settles the members of a call after `status`, and warns if a user should know.
 */
void session_recover(struct member *const *members, int count, enum status status);

/* Inside a session: device_admit, then session_use and job_run, and session_recover if those fail.
 */
enum status session_run_job(struct member *member,
                            void (*body)(struct job *job, const void *context),
                            const void *context);

/* Whether this thread is inside a session. Calls that it makes from there go to the CPU. */
bool session_is_inside(void);

/* For the main thread at load time. */
void session_watch_exit(void);

/* Starts CUDA now, so that the first call does not wait; unless the host has no room for it. */
void session_warm(void);

/* The same, once, on a thread of its own. */
void session_warm_behind(void);
