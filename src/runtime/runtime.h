/* The life of the GPU side: lazy start, sessions, idling, fork and exit. */
#pragma once

#include "base/signals.h"
#include "runtime/lease.h"

/* What the policy may know without a lock. */
struct readiness {
    enum status closed;            /* why no call can use a GPU now, or STATUS_OK */
    const struct gpu_rates *rates; /* of the best card for the type; NULL until it is known */
    bool started;                  /* a card is open */
    bool has_let_go;               /* of a card in exclusive-process mode, so `warm` is spent */
};

/* What a thread of ours finds as it starts CUDA is withheld until a caller has entered to compute
 * or has waited for it, so that no route depends on how far that thread has come. */
struct readiness start_readiness(enum type type);

/* The same after waiting until that thread, if there is one, knows the cards. It may still be
 * opening one, so `started` says nothing. */
struct readiness start_await_readiness(enum type type);

/* Whether a call with operands of this size can do with a seat's share of every card. */
bool start_fits_a_seat(double bytes);

/* The host memory that CUDA's start has yet to take; 0 once a card is open. */
int64_t start_host_bytes(void);

/* For a call that would have gone to a GPU: warns once if the machine has none, when such calls
 * have come to a tenth of a second of the CPU's estimated time. */
void start_tell_absence(double cpu_s);

/* Inside a session, once cuSOLVER has been tried. */
void start_note_solver(void);

/* A thread's stay on the GPU side, and what it must find unchanged afterwards. */
struct session {
    struct cards *cards;
    int seat;
    bool is_alone;
    double queued_s;
    struct deferral signals;
    int cancel_state, capture_mode;
    unsigned float_control;
    struct cuda_context *context;
};

enum session_purpose {
    SESSION_FOR_COMPUTING,
    SESSION_FOR_SHARING, /* computing beside other threads, with a seat's share of the memory */
    SESSION_FOR_WARMING,
    SESSION_FOR_DEVICE_MEMORY /* the program's own, even if no card is in use for computing */
};

/* Waits for the GPU side, and starts the driver on first use. After STATUS_OK the caller must
 * leave. In between, signal handlers wait: one that jumped out would leave copies running. */
enum status session_enter(struct session *session, enum session_purpose purpose);

/* The same for a call that the crowd is to reckon with, for so long a time on a free card. */
enum status session_queue(struct session *session, enum session_purpose purpose, double card_s);
void session_leave(struct session *session);

/* This session's lease on the card. Not between the first and last step of a plan or job. */
struct lease *session_lease(const struct session *session, struct card *card);

/* Inside a session: opens the lease if need be, and makes its card current. */
enum status session_use(struct lease *lease);

/* Inside a session: settles a call's leases after `status`, and warns if a user should know. */
void session_recover(struct lease *const *leases, int count, enum status status);

/* Whether this thread is inside a session. Calls that it makes from there go to the CPU. */
bool session_is_inside(void);

/* For the main thread at load time. */
void exit_watch_main_thread(void);

/* Starts CUDA now, so that the first call does not wait; unless the host has no room for it. */
void warm_now(void);

/* The same, once, on a thread of its own. */
void warm_behind(void);

/* How far either has come. A lone caller's routes may depend only on whether it has begun. */
enum warm_stage { WARM_NOT_BEGUN, WARM_UNDER_WAY, WARM_OVER } warm_stage(void);

/* Whether this process could ever use a GPU. Any thread. A driver makes its device files when it is
 * first used. Only where there are none yet is CUDA started, and only if a call `would_gain`. */
bool presence_of_gpu(bool would_gain);

/* False if it is known without starting CUDA that it could not. */
bool presence_is_possible(void);

/* Inside a session: how long a step waits for other work on the best card. 0 unless so many steps
 * were slow, and if the card is not open. */
double neighbour_turn_s(const struct session *session, enum type type, int slow_steps);

/* Whether this process was the first to use the GPU side, and is no child of the one that was. */
bool fork_is_owner(void);
