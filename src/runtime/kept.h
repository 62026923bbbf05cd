/* The copies on the cards of the matrices that reuse.h wants there. A copy has the layout of the
 * host's memory, so any view into that has its counterpart. All leases of a card share it, and
 * only read it. For threads that are inside a session, with the card current. */
#pragma once

#include "runtime/card.h"
#include "runtime/reuse.h"

struct kept {
    struct reused host;
    char *device;
    bool is_filled;

    /* The rest is for kept.c. */
    struct card *card;
    uint64_t context_life;
    int users;
    double used_at_s;
};

/* The card's copy, until kept_release. If it is not filled, the caller is to fill it. NULL, with
 * the cause, if there can be none just now, or another thread is filling it. The copies together
 * take at most `limit_bytes`. */
struct kept *kept_acquire(struct card *card, struct reused host, int64_t limit_bytes,
                          enum status *cause);

/* Once the whole upload has arrived. */
void kept_note_filled(struct kept *kept);

/* Nothing that is still queued may write the copy. */
void kept_release(struct kept *kept);

/* A view of the host's, as it lies in the copy. */
static inline struct matrix kept_view(const struct kept *kept, struct matrix host)
{
    host.data = kept->device + (host.data - kept->host.begin);
    return host;
}

/* Of the copies on the card that no call is using. */
int64_t kept_unused_bytes(const struct card *card);

/* Frees the copy that has been unused for longest, to make room for a call. False if none is. */
bool kept_yield(struct card *card);

/* Frees the copies that have not been used for a while; the next use sends them again. */
void kept_trim(struct card *card);
