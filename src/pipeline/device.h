/* One worker on one card: its streams, pinned slots and memory. One thread at a time. */
#pragma once

#include "cuda/kernels.h"
#include "pipeline/copy.h"
#include "pipeline/plan.h"
#include "pipeline/pool.h"

enum { RING_SLOTS = 8, STEP_EVENTS = 256 };

/* What stays in the host's memory of starting the driver, and of opening a card with cuBLAS and its
 * pinned slots. Every claim leaves room for cuSOLVER. */
enum { DRIVER_HOST_BYTES = 100 * MIB, CARD_HOST_BYTES = 350 * MIB };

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

struct device {
    int ordinal;
    struct cuda_card card;
    int workers;           /* on this card, in this process */
    int oldest_capability; /* of the cards in use, since one cuBLAS must serve them all */
    bool open, lost;
    atomic_bool load_claimed; /* by one of the two threads that open it */
    struct cuda_context *context;
    uint64_t context_life;
    struct cuda_stream *streams[QUEUE_COUNT];
    struct cuda_event *step_events[QUEUE_COUNT][STEP_EVENTS];
    struct cuda_blas *blas;
    void *solver;
    struct cuda_kernels kernels;
    bool tried_kernels;
    struct cuda_event *split_done;
    int *unfit; /* pinned; the split kernel's verdict */

    struct ring up, down;
    struct pool memory, host_memory;
    int64_t budget_bytes; /* for a plan, and the blocks that are kept beside it */
};

/* STATUS_NO_MEMORY if the card is not open, and the host has no room for that beside `output`,
 * which may be empty. The card is left untouched, so a later call may try again. */
enum status device_admit(const struct device *device, struct matrix output);

/* Makes the card's context current, and sets up whatever is not there yet. */
enum status device_use(struct device *device);

/* Loads the kernels of a card that is in use, once. One that cannot be had stays NULL. */
const struct cuda_kernels *device_kernels(struct device *device);

/* Whether `device` can copy straight from `source`'s memory. Both are open. */
bool device_reach(struct device *device, const struct device *source);

/* Sets the budget to what the pool holds and most of what is free, within the cap. */
enum status device_update_budget(struct device *device);

/* After a failure: waits until nothing is in flight. False if the card is gone. */
bool device_settle(struct device *device);

/* Gives back the memory that was kept for later calls. */
void device_trim(struct device *device);
