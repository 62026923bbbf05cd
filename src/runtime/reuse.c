#include "runtime/reuse.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/signals.h"
#include "base/watch.h"

enum { SIGHTINGS = 32, WATCHES = 16, SAMPLES = 32 };

/* Keeping a matrix takes about so many times what the link needs for it, and a fixed time. */
static const double KEEPING = 2, KEEPING_S = 4e-3;

/* What writing to watched pages adds. */
static const double REWRITE_BYTES_S = 3.5e9;

static struct sighting {
    struct reused memory;
    int64_t seen_at; /* counted in offers */
    struct watch *watch;
    bool is_wanted;
    double missed_s;  /* by this content, or gained since it is wanted */
    double caution_s; /* what earlier contents of this memory add to the cost */
    double upload_s;
    int64_t sample_bytes;
    struct sample {
        int64_t offset;
        uint64_t bits;
    } samples[SAMPLES];
} sightings[SIGHTINGS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t offers;
static uint64_t serials;
static atomic_int watch_count;

/* The watches mean nothing in a child, and the lock may be another thread's. */
static void in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(sightings, 0, sizeof sightings);
    watch_count = 0;
}

static void guard_forks(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

static struct shield take_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct shield shield = signals_shield();

    pthread_once(&once, guard_forks);
    pthread_mutex_lock(&lock);
    return shield;
}

static void drop_lock(struct shield shield)
{
    pthread_mutex_unlock(&lock);
    signals_release(&shield);
}

/* Spread over the columns, and by the golden ratio over the rows of each. */
static void take_samples(struct sighting *at, struct matrix m)
{
    at->sample_bytes = min_int(type_bytes(m.type), sizeof at->samples->bits);
    for (int i = 0; i < SAMPLES; i++) {
        int64_t col = (m.cols - 1) * i / (SAMPLES - 1);
        struct range rows = matrix_rows_used(m, (struct range){col, col + 1});
        int64_t row = rows.begin + max_int(range_size(rows) - 1, 0) * (i * 21 % 34) / 33;
        char *element = matrix_at(m, clamp_int(row, 0, m.rows - 1), col);

        at->samples[i].offset = element - m.data;
        memcpy(&at->samples[i].bits, element, (size_t)at->sample_bytes);
    }
}

/* Only the samples that lie within `part`'s columns, since no other memory need be there. */
static bool samples_match(const struct sighting *at, struct matrix part)
{
    int64_t element = type_bytes(part.type), span = matrix_span_bytes(part);

    for (const struct sample *sample = at->samples; sample < at->samples + SAMPLES; sample++) {
        int64_t offset = at->memory.begin + sample->offset - part.data;

        if (offset >= 0 && offset + at->sample_bytes <= span &&
            offset % (part.ld * element) + at->sample_bytes <= part.rows * element &&
            memcmp(part.data + offset, &sample->bits, (size_t)at->sample_bytes) != 0)
            return false;
    }
    return true;
}

static void end_watch(struct sighting *at)
{
    watch_count -= at->watch != NULL;
    watch_end(at->watch);
    at->watch = NULL;
    at->is_wanted = false;
}

/* The content has changed. Unless keeping it paid, the next content must do better. A change that
 * the sample misses would be missed again, so that makes for more caution. */
enum noticed { BY_SAMPLE = 2, BY_WATCH = 8 };

static void forget_content(struct sighting *at, enum noticed noticed)
{
    if (at->watch) {
        bool was_freed = watch_is_replaced(at->watch);
        double cost_s = at->upload_s + (was_freed ? 0 : (double)at->memory.bytes / REWRITE_BYTES_S);

        at->caution_s = at->is_wanted && at->missed_s >= cost_s
                            ? 0
                            : (was_freed ? BY_SAMPLE : noticed) * max_real(at->caution_s, cost_s);
    }
    end_watch(at);
    at->missed_s = 0;
    at->memory.serial = 0;
}

/* cuBLAS needs each element at a multiple of its size. */
static bool lies_within(struct matrix m, struct reused memory)
{
    int64_t offset = (intptr_t)m.data - (intptr_t)memory.begin;

    return offset >= 0 && offset + matrix_span_bytes(m) <= memory.bytes &&
           offset % type_bytes(m.type) == 0;
}

static struct sighting *wanted_around(struct matrix m)
{
    for (struct sighting *at = sightings; at < sightings + SIGHTINGS; at++) {
        if (at->is_wanted && lies_within(m, at->memory))
            return at;
    }
    return NULL;
}

static struct sighting *wanted_as(uint64_t serial)
{
    for (struct sighting *at = sightings; at < sightings + SIGHTINGS; at++) {
        if (at->is_wanted && at->memory.serial == serial)
            return at;
    }
    return NULL;
}

static struct sighting *oldest(bool watched)
{
    struct sighting *found = NULL;

    for (struct sighting *at = sightings; at < sightings + SIGHTINGS; at++) {
        if ((at->watch != NULL) == watched && (!found || at->seen_at < found->seen_at))
            found = at;
    }
    return found;
}

/* A stream of other matrices cannot push out one that is watched. */
static struct sighting *sighting_of(struct matrix m)
{
    struct reused memory = {0, m.data, matrix_span_bytes(m)};

    for (struct sighting *at = sightings; at < sightings + SIGHTINGS; at++) {
        if (at->memory.begin == memory.begin && at->memory.bytes == memory.bytes)
            return at;
    }

    struct sighting *at = oldest(false);
    *at = (struct sighting){.memory = memory};
    return at;
}

static void begin_watch(struct sighting *at)
{
    if (watch_count == WATCHES)
        forget_content(oldest(true), BY_SAMPLE);
    at->watch = watch_begin(at->memory.begin, at->memory.bytes);
    watch_count += at->watch != NULL;
    if (!at->watch)
        at->caution_s = BY_WATCH * at->missed_s;
}

static void note_return(struct sighting *at, double gain_s)
{
    at->missed_s += gain_s;
    if (at->is_wanted)
        return;
    if (!at->watch) {
        if (at->missed_s >= at->upload_s + at->caution_s)
            begin_watch(at);
    } else if (watch_is_clean(at->watch, at->memory.begin, at->memory.bytes)) {
        at->is_wanted = true;
        at->missed_s = 0;
    } else {
        forget_content(at, BY_WATCH);
    }
}

bool reuse_offer(struct matrix m, double gain_s, double link_bytes_s)
{
    struct shield shield = take_lock();
    struct sighting *at = wanted_around(m) ?: sighting_of(m);

    m = matrix_storage(m);
    at->seen_at = ++offers;
    at->upload_s = KEEPING_S + KEEPING * (double)at->memory.bytes / link_bytes_s;
    if (at->memory.serial && !samples_match(at, m))
        forget_content(at, BY_SAMPLE);
    if (at->memory.serial) {
        note_return(at, gain_s);
    } else if (at->memory.bytes == matrix_span_bytes(m)) {
        at->memory.serial = ++serials;
        take_samples(at, m);
    }

    bool is_wanted = at->is_wanted;
    drop_lock(shield);
    return is_wanted;
}

void reuse_note_write(struct matrix m)
{
    if (watch_count == 0 || matrix_is_empty(m))
        return;

    struct shield shield = take_lock();
    for (struct sighting *at = sightings; at < sightings + SIGHTINGS; at++) {
        if (at->watch && (intptr_t)m.data < (intptr_t)at->memory.begin + at->memory.bytes &&
            (intptr_t)at->memory.begin < (intptr_t)m.data + matrix_span_bytes(m))
            forget_content(at, BY_SAMPLE);
    }
    drop_lock(shield);
}

struct reused reuse_find(struct matrix m)
{
    if (watch_count == 0 || matrix_span_bytes(m) < REUSE_FROM_BYTES)
        return (struct reused){0};

    struct shield shield = take_lock();
    const struct sighting *at = wanted_around(m);
    struct reused found = at ? at->memory : (struct reused){0};
    drop_lock(shield);
    return found;
}

bool reuse_holds(uint64_t serial, struct matrix part)
{
    struct shield shield = take_lock();
    struct sighting *at = wanted_as(serial);
    bool holds = at && watch_is_clean(at->watch, part.data, matrix_span_bytes(part)) &&
                 samples_match(at, matrix_storage(part));

    if (at && !holds)
        forget_content(at, BY_WATCH);
    drop_lock(shield);
    return holds;
}

void reuse_refuse(uint64_t serial)
{
    struct shield shield = take_lock();
    struct sighting *at = wanted_as(serial);

    if (at) {
        at->missed_s = 0;
        forget_content(at, BY_WATCH);
    }
    drop_lock(shield);
}

bool reuse_is_wanted(uint64_t serial)
{
    struct shield shield = take_lock();
    bool is_wanted = wanted_as(serial) != NULL;

    drop_lock(shield);
    return is_wanted;
}
