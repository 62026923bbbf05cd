/* The cards that this process uses, and what all calls on one of them share. Only a thread that is
 * inside a session may touch them. */
#pragma once

#include "config/settings.h"
#include "cuda/kernels.h"
#include "model/model.h"

struct card {
    int index, ordinal; /* among the cards in use; the driver's */
    struct cuda_card properties;
    struct gpu_rates rates;
    int listings;          /* of this ordinal in the `gpus` setting, which share its memory */
    int oldest_capability; /* of the cards in use, since one cuBLAS must serve them all */
    bool lost;
    bool has_served; /* in a plan. Unlike `lease.open`, this does not depend on `warm`'s thread. */
    _Atomic bool load_claimed; /* of cuBLAS, by one of two threads. It outlasts a reset. */
    struct cuda_context *context;
    uint64_t context_life;
    struct cuda_kernels kernels;
    int64_t cap_bytes;    /* what the settings allow */
    int64_t budget_bytes; /* of that, for a plan and the blocks that are kept beside it */
};

struct cards {
    int count;
    struct card *at;
    int copy_threads;
};

/* Starts the driver and picks the cards by the settings and the MPI rank. Opens none of them. */
enum status cards_discover(const struct settings *settings, struct cards *cards);

/* The cards that are not lost, the fastest in this type first. Returns how many. */
int cards_rank(const struct cards *cards, enum type type, struct card **ranked);

int cards_copy_threads(const struct settings *settings);

/* Sets the budget of the current card to what is held and most of what is free, within the cap. */
enum status card_update_budget(struct card *card, int64_t held_bytes);
