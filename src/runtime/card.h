/* The cards that this process uses, and what all calls on one of them share. Only a thread that is
 * inside a session may touch them, and it changes what is not atomic only while it opens a lease.
 */
#pragma once

#include <stdatomic.h>

#include "config/settings.h"
#include "cuda/kernels.h"
#include "model/model.h"

struct card {
    int index, ordinal; /* among the cards in use; the driver's */
    struct cuda_card properties;
    struct gpu_rates rates;
    /* By real type: its converting scheme's rate over the native one. 0 until that was tried. */
    _Atomic double speedups[TYPE_D + 1];
    int listings;          /* of this ordinal in the `gpus` setting, which share its memory */
    int oldest_capability; /* of the cards in use, since one cuBLAS must serve them all */
    atomic_bool lost;
    _Atomic double rests_until_s; /* it was full or taken when it was to be opened */
    atomic_bool
        has_served; /* in a plan. Unlike `lease.open`, this does not depend on `warm`'s thread. */
    atomic_bool load_claimed; /* of cuBLAS, by one of two threads. It outlasts a reset. */
    struct cuda_context *context;
    uint64_t context_life;
    bool holds_context; /* by one cuda_context_open */
    struct cuda_kernels kernels;
    _Atomic int64_t kept_bytes; /* kept.c counts them */
    int64_t cap_bytes;          /* what the settings allow */
};

struct cards {
    int count;
    struct card *at;
    int copy_threads;
};

/* Starts the driver and picks the cards by the settings and the MPI rank. Opens none of them. */
enum status cards_discover(const struct settings *settings, struct cards *cards);

/* It is neither lost nor resting. */
bool card_is_usable(const struct card *card);

/* The usable cards, the fastest in this type first. Returns how many. */
int cards_rank(const struct cards *cards, enum type type, struct card **ranked);

int cards_copy_threads(const struct settings *settings);
