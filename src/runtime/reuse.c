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

/* A try that did not pay raises a bar, up to this many times its cost. So tries that keep failing
 * cost about 3% of the time. */
static const double HIGHEST_BAR = 32;

/* What earlier contents of some memory add to the gains that the next must miss. */
struct bars {
    double brief_s;  /* they did not last */
    double hidden_s; /* they changed where the sample did not look, or could not be kept */
};

static struct sighting {
    struct reused memory;
    int64_t seen_at; /* counted in offers */
    struct watch *watch;
    bool is_wanted, has_served;
    double missed_s, gained_s; /* by this content, before and since it is wanted */
    double upload_s;
    struct bars bars;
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

static double raised(double bar_s, double factor, double cost_s)
{
    return min_real(factor * max_real(bar_s, cost_s), HIGHEST_BAR * cost_s);
}

enum ending { ENDS_OPENLY, ENDS_HIDDEN };

/* The content has changed, or is given up. Unless keeping it paid, the next must do better. */
static void forget_content(struct sighting *at, enum ending ending)
{
    bool was_freed = at->watch && watch_is_replaced(at->watch);
    double cost_s = at->upload_s + (was_freed ? 0 : (double)at->memory.bytes / REWRITE_BYTES_S);

    if (ending == ENDS_OPENLY)
        at->bars.hidden_s = 0;
    if (!at->watch)
        at->bars.brief_s = max_real(at->bars.brief_s - at->missed_s / HIGHEST_BAR, 0);
    else if (at->gained_s >= cost_s)
        at->bars = (struct bars){0};
    else if (ending == ENDS_OPENLY || was_freed)
        at->bars.brief_s = raised(at->bars.brief_s, 2, cost_s);
    else
        at->bars.hidden_s = raised(at->bars.hidden_s, 8, cost_s);
    watch_count -= at->watch != NULL;
    watch_end(at->watch);
    *at = (struct sighting){{0, at->memory.begin, at->memory.bytes},
                            at->seen_at,
                            .upload_s = at->upload_s,
                            .bars = at->bars};
}

/* As offsets from the sighting's begin. */
static struct range overlap(const struct sighting *at, struct matrix m)
{
    int64_t offset = (intptr_t)m.data - (intptr_t)at->memory.begin;

    return range_common((struct range){0, at->memory.bytes},
                        (struct range){offset, offset + matrix_span_bytes(m)});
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

/* An array that is used at ever other sizes, as in deflation, has one history. */
static double inherited_bar_s(struct matrix m)
{
    double bar_s = 0;

    for (struct sighting *at = sightings; at < sightings + SIGHTINGS; at++) {
        struct range common = overlap(at, m);

        if (range_size(common) <= 0)
            continue;
        if (at->watch &&
            !watch_is_clean(at->watch, at->memory.begin + common.begin, range_size(common)))
            forget_content(at, ENDS_OPENLY);
        bar_s = max_real(bar_s, at->bars.brief_s);
    }
    return bar_s;
}

/* A stream of other matrices cannot push out one that is watched. */
static struct sighting *sighting_of(struct matrix m)
{
    struct reused memory = {0, m.data, matrix_span_bytes(m)};

    for (struct sighting *at = sightings; at < sightings + SIGHTINGS; at++) {
        if (at->memory.begin == memory.begin && at->memory.bytes == memory.bytes)
            return at;
    }

    double bar_s = inherited_bar_s(m);
    struct sighting *at = oldest(false);
    *at = (struct sighting){memory, .bars.brief_s = bar_s};
    return at;
}

static void begin_watch(struct sighting *at)
{
    if (watch_count == WATCHES)
        forget_content(oldest(true), ENDS_OPENLY);
    at->watch = watch_begin(at->memory.begin, at->memory.bytes);
    watch_count += at->watch != NULL;
    if (!at->watch)
        at->bars.hidden_s = 8 * at->missed_s;
}

/* Once a job has used the matrix, the jobs ask the watch, while the card computes. */
static void note_return(struct sighting *at, struct matrix m, double gain_s)
{
    at->missed_s += gain_s;
    if (!at->watch) {
        if (at->missed_s >= at->upload_s + at->bars.brief_s + at->bars.hidden_s)
            begin_watch(at);
    } else if (at->has_served || watch_is_clean(at->watch, m.data, matrix_span_bytes(m))) {
        at->is_wanted = true;
    } else {
        forget_content(at, ENDS_HIDDEN);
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
        forget_content(at, ENDS_OPENLY);
    if (at->memory.serial) {
        note_return(at, m, gain_s);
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
        if (at->watch && range_size(overlap(at, m)) > 0)
            forget_content(at, ENDS_OPENLY);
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
        forget_content(at, ENDS_HIDDEN);
    drop_lock(shield);
    return holds;
}

void reuse_credit(struct matrix m, double gain_s, bool has_served)
{
    struct shield shield = take_lock();
    struct sighting *at = wanted_around(m);

    if (at) {
        at->gained_s += gain_s;
        at->has_served |= has_served;
    }
    drop_lock(shield);
}

static void charge(uint64_t serial, double uploads)
{
    struct shield shield = take_lock();
    struct sighting *at = wanted_as(serial);

    if (at && (at->gained_s -= uploads * at->upload_s) < 0)
        forget_content(at, ENDS_HIDDEN);
    drop_lock(shield);
}

void reuse_note_eviction(uint64_t serial)
{
    charge(serial, 1);
}

void reuse_refuse(uint64_t serial)
{
    charge(serial, __builtin_inf());
}

bool reuse_is_wanted(uint64_t serial)
{
    struct shield shield = take_lock();
    bool is_wanted = wanted_as(serial) != NULL;

    drop_lock(shield);
    return is_wanted;
}
