#include "runtime/kept.h"

#include "base/clock.h"

enum { COPIES = 32 };

/* A copy stays for this long, and for so many times what sending it again would take. */
static const double STAY_S = 3, STAYS_FOR_AN_UPLOAD = 30;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept copies[COPIES];

/* A reset has freed the memory, and its address may be the program's by now. */
static bool has_survived(const struct kept *kept)
{
    return kept->context_life == cuda_context_life(kept->card->ordinal, kept->card->context);
}

static void drop(struct kept *kept)
{
    if (has_survived(kept) && cuda_context_use(kept->card->context) == STATUS_OK)
        cuda_memory_give(kept->device);
    kept->card->kept_bytes -= kept->host.bytes;
    *kept = (struct kept){0};
}

static void drop_idle(struct card *card)
{
    for (struct kept *kept = copies; kept < copies + COPIES; kept++) {
        if (kept->card != card || kept->users > 0)
            continue;

        double upload_s = (double)kept->host.bytes / card->rates.link_bytes_s;
        if (!has_survived(kept) || !reuse_is_wanted(kept->host.serial) ||
            clock_seconds() >= kept->used_at_s + max_real(STAY_S, STAYS_FOR_AN_UPLOAD * upload_s))
            drop(kept);
    }
}

static int64_t unused_bytes(const struct card *card)
{
    int64_t bytes = 0;

    for (const struct kept *kept = copies; kept < copies + COPIES; kept++)
        bytes += kept->card == card && kept->users == 0 ? kept->host.bytes : 0;
    return bytes;
}

/* Returns the bytes that it has freed. */
static int64_t evict_oldest(const struct card *card)
{
    struct kept *oldest = NULL;

    for (struct kept *kept = copies; kept < copies + COPIES; kept++) {
        if (kept->card == card && kept->users == 0 &&
            (!oldest || kept->used_at_s < oldest->used_at_s))
            oldest = kept;
    }
    if (!oldest)
        return 0;

    int64_t bytes = oldest->host.bytes;
    reuse_note_eviction(oldest->host.serial);
    drop(oldest);
    return bytes;
}

/* Other programs, and this one's own CUDA code, need room too. */
static enum status add(struct kept *kept, struct card *card, struct reused host,
                       int64_t limit_bytes)
{
    int64_t free_bytes = 0;
    void *device = NULL;
    enum status status = cuda_memory_free_bytes(&free_bytes);
    int64_t lacking_bytes = max_int(host.bytes + card->kept_bytes - limit_bytes,
                                    host.bytes + host.bytes / 8 - free_bytes);

    if (status == STATUS_OK && lacking_bytes > unused_bytes(card))
        status = STATUS_NO_MEMORY;
    while (status == STATUS_OK && lacking_bytes > 0)
        lacking_bytes -= evict_oldest(card);
    status = status ?: cuda_memory_take(host.bytes, &device);
    if (status == STATUS_OK) {
        *kept = (struct kept){host, device, .card = card, .context_life = card->context_life};
        card->kept_bytes += host.bytes;
    }
    return status;
}

static struct kept *find(const struct card *card, uint64_t serial)
{
    for (struct kept *kept = copies; kept < copies + COPIES; kept++) {
        if (kept->card == card && kept->host.serial == serial &&
            (!card || kept->context_life == card->context_life))
            return kept;
    }
    return NULL;
}

struct kept *kept_acquire(struct card *card, struct reused host, int64_t limit_bytes,
                          enum status *cause)
{
    pthread_mutex_lock(&lock);

    struct kept *kept = find(card, host.serial);
    if (kept) {
        *cause = kept->is_filled ? STATUS_OK : STATUS_NOT_KEPT;
    } else {
        drop_idle(card);
        kept = find(NULL, 0);
        *cause = kept ? add(kept, card, host, limit_bytes) : STATUS_NO_MEMORY;
    }
    if (*cause == STATUS_OK)
        kept->users++;
    pthread_mutex_unlock(&lock);
    return *cause == STATUS_OK ? kept : NULL;
}

void kept_note_filled(struct kept *kept)
{
    pthread_mutex_lock(&lock);
    kept->is_filled = true;
    pthread_mutex_unlock(&lock);
}

void kept_release(struct kept *kept)
{
    pthread_mutex_lock(&lock);
    kept->used_at_s = clock_seconds();
    if (--kept->users == 0 && !kept->is_filled)
        drop(kept);
    pthread_mutex_unlock(&lock);
}

int64_t kept_unused_bytes(const struct card *card)
{
    pthread_mutex_lock(&lock);

    int64_t bytes = unused_bytes(card);
    pthread_mutex_unlock(&lock);
    return bytes;
}

bool kept_yield(struct card *card)
{
    pthread_mutex_lock(&lock);

    int64_t bytes = evict_oldest(card);
    pthread_mutex_unlock(&lock);
    return bytes > 0;
}

void kept_trim(struct card *card)
{
    pthread_mutex_lock(&lock);
    drop_idle(card);
    pthread_mutex_unlock(&lock);
}
