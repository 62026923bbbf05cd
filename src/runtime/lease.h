/* What one call holds of a card: streams, events, library handles, pinned slots and memory. It is
 * set up at its first use and kept for the next call. One thread at a time. */
#pragma once

#include "base/copy.h"
#include "runtime/card.h"
#include "runtime/pool.h"
#include "runtime/seats.h"

enum queue { QUEUE_UP, QUEUE_COMPUTE, QUEUE_DOWN, QUEUE_COUNT };

enum { RING_SLOTS = 8, SLOT_BYTES = 4 << 20, STEP_EVENTS = 256 };

/* What stays in the host's memory of starting the driver, and of opening a card with cuBLAS and its
 * pinned slots. Every claim leaves room for cuSOLVER. */
enum { DRIVER_HOST_BYTES = 100 * MIB, CARD_HOST_BYTES = 350 * MIB };

/* How far a queue has come: all steps before `step`, and its pieces before `piece`. */
struct progress {
    int step;
    int64_t piece;
};

/* A piece on its way through pinned memory. */
struct slot {
    char *memory;
    struct cuda_event *moved;
    struct copy copy;
    struct matrix host, pinned, device;
    struct progress before, after;
};

/* Slots pass three marks in order. Up: being filled, sent, free. Down: being fetched, being
 * emptied, free. */
struct ring {
    struct slot slots[RING_SLOTS];
    int64_t claimed, passed, freed;
};

struct lease {
    struct card *card;
    int seat;
    bool open;
    uint64_t context_life; /* in which it was opened */
    int64_t cap_bytes;     /* its share of the card's */
    int64_t budget_bytes;  /* of that, for a plan and the blocks that are kept beside it */
    struct cuda_stream *streams[QUEUE_COUNT];
    struct cuda_event *step_events[QUEUE_COUNT][STEP_EVENTS];
    struct cuda_blas *blas;
    struct cuda_blas *emulator; /* a second handle, once FP64 has been emulated */
    bool can_emulate;           /* that handle is set up */
    struct cuda_stopwatch stopwatch;
    void *solver;
    int *flag;                     /* pinned, for a kernel to tell the host something */
    struct cuda_event *flag_ready; /* follows that kernel */
    struct ring up, down;
    struct pool memory, host_memory; /* a block is reused in the order of this lease's streams */
};

/* For the thread that has this seat, or all seats. Makes no CUDA call. */
struct lease *lease_on(struct card *card, int seat);

/* STATUS_NO_MEMORY if the lease is not open, and the host has no room for that beside `output`,
 * which may be empty. The card is left untouched, so a later call may try again. */
enum status lease_admit(const struct lease *lease, struct matrix output);

/* Makes the card's context current, and sets up whatever is not there yet. */
enum status lease_use(struct lease *lease);

/* pool_take from its device memory. Kept matrices count against the limit, and yield if need be. */
enum status lease_take(struct lease *lease, int64_t bytes, int64_t limit_bytes, void **memory);

/* What is free on the current lease's card, or would be if kept matrices yielded. */
enum status lease_free_bytes(const struct lease *lease, int64_t *bytes);

/* Sets the budget of the current lease to what it holds and most of what is free, within its cap.
 */
enum status lease_update_budget(struct lease *lease);

/* Whether the lease's card can copy straight from `source`'s memory. Both are open. */
bool lease_reach(struct lease *lease, const struct card *source);

/* After a failure: waits until nothing is in flight. False if the card is gone. */
bool lease_settle(struct lease *lease);

/* Gives back the memory that was kept for later calls. */
void lease_trim(struct lease *lease);
