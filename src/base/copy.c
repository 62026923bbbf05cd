#include "base/copy.h"

#include <cpuid.h>
#include <immintrin.h>
#include <string.h>

#include "base/filling.h"

enum { LINE_BYTES = 64, SHARE_BYTES = 16384 };

static void plain_bytes(char *to, const char *from, int64_t bytes)
{
    memcpy(to, from, (size_t)bytes);
}

/* These stores bypass the cache. */
static void stream_bytes(char *to, const char *from, int64_t bytes)
{
    int64_t head = min_int(bytes, (int64_t)(-(uintptr_t)to % LINE_BYTES));
    int64_t tail = head + (bytes - head) / LINE_BYTES * LINE_BYTES;

    memcpy(to, from, (size_t)head);
    for (int64_t line = head; line < tail; line += LINE_BYTES) {
        for (int i = 0; i < LINE_BYTES; i += (int)sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + line + i),
                             _mm_loadu_si128((const __m128i *)(from + line + i)));
    }
    memcpy(to + tail, from + tail, (size_t)(bytes - tail));
}

/* A card reads fastest from the shared cache, and at a third of that speed from a core's own.
 * CLDEMOTE moves a line from the one to the other. */
__attribute__((target("cldemote"))) static void share_bytes(char *to, const char *from,
                                                            int64_t bytes)
{
    for (int64_t at = 0; at < bytes; at += SHARE_BYTES) {
        int64_t end = min_int(at + SHARE_BYTES, bytes);

        memcpy(to + at, from + at, (size_t)(end - at));
        for (int64_t line = at; line < end; line += LINE_BYTES)
            _cldemote(to + line);
    }
}

static bool has_cldemote(void)
{
    static atomic_int known = -1; /* a virtual machine takes long to answer CPUID */
    unsigned features = 0, unused;

    if (known < 0)
        known = __get_cpuid_count(7, 0, &unused, &unused, &features, &unused) &&
                features & bit_CLDEMOTE;
    return known;
}

static copy_mover *mover_for(enum copy_mode mode, struct matrix piece)
{
    /* A run of such pieces overflows the cores' caches by itself. */
    bool is_large = matrix_bytes(piece) >= 3 * MIB;

    if (mode != COPY_FOR_CARD && mode != COPY_FOR_BUSY_CARD)
        return mode == COPY_PLAIN ? plain_bytes : stream_bytes;
    if (!has_cldemote())
        return is_large ? plain_bytes : stream_bytes;
    return is_large && mode == COPY_FOR_BUSY_CARD ? plain_bytes : share_bytes;
}

static void copy_rows(const struct copy *copy, int64_t col, struct range rows)
{
    const struct matrix *shaped = copy->to.shape == SHAPE_FULL ? &copy->from : &copy->to;
    struct range used = matrix_rows_used(*shaped, (struct range){col, col + 1});
    int64_t element = type_bytes(copy->to.type);
    int64_t begin = clamp_int(used.begin, rows.begin, rows.end);
    int64_t end = clamp_int(used.end, begin, rows.end);
    char *to = matrix_at(copy->to, 0, col);

    copy->move(to + begin * element, matrix_at(copy->from, begin, col), (end - begin) * element);
    if (shaped->shape != copy->to.shape) {
        memset(to + rows.begin * element, 0, (size_t)((begin - rows.begin) * element));
        memset(to + end * element, 0, (size_t)((rows.end - end) * element));
    }
}

/* A part is a run of the elements in column order, so tall and wide matrices split alike. */
static struct range part_elements(const struct copy *copy, int part)
{
    return range_from((struct range){0, copy->to.rows * copy->to.cols}, part * copy->part_elements,
                      copy->part_elements);
}

static void copy_part(const struct batch *batch, int part)
{
    const struct copy *copy = (const struct copy *)batch;
    struct range elements = part_elements(copy, part);
    int64_t rows = copy->to.rows;

    if (copy->cancelled)
        return;
    for (int64_t col = elements.begin / rows; col * rows < elements.end; col++)
        copy_rows(copy, col,
                  (struct range){max_int(elements.begin - col * rows, 0),
                                 min_int(elements.end - col * rows, rows)});
    _mm_sfence();
}

static void post(struct copy *copy, int64_t bytes_a_part, enum urgency urgency)
{
    int64_t elements = copy->to.rows * copy->to.cols;

    copy->cancelled = false;
    copy->part_elements =
        max_int(bytes_a_part / type_bytes(copy->to.type), div_up(elements, WORKERS_MAX_PARTS));
    workers_post(&copy->batch, (int)div_up(elements, copy->part_elements), urgency);
}

static bool is_dense(struct matrix m)
{
    return m.shape == SHAPE_FULL && m.ld == m.rows;
}

void copy_start(struct copy *copy, struct matrix from, struct matrix to, enum copy_mode mode)
{
    if (is_dense(from) && is_dense(to)) {
        int64_t elements = to.rows * to.cols;

        from = matrix_make(from.type, from.data, elements, 1, elements);
        to = matrix_make(to.type, to.data, elements, 1, elements);
    }
    copy->batch.run = copy_part;
    copy->move = mover_for(mode, to);
    copy->from = from;
    copy->to = to;
    if (mode == COPY_WHEN_IDLE)
        post(copy, 2 * MIB, URGENCY_IDLE);
    else
        post(copy, clamp_int((int64_t)matrix_bytes(to) / 8, 64 * KIB, 256 * KIB), URGENCY_NOW);
}

static void touch_part(const struct batch *batch, int part)
{
    const struct copy *copy = (const struct copy *)batch;
    struct range elements = part_elements(copy, part);
    int64_t rows = copy->to.rows, last = elements.end - 1;
    char *begin = matrix_at(copy->to, elements.begin % rows, elements.begin / rows);
    char *end = matrix_at(copy->to, last % rows, last / rows) + 1;

    if (!copy->cancelled)
        filling_touch(begin, end);
}

void copy_start_touching(struct copy *copy, struct matrix output)
{
    copy->batch.run = touch_part;
    copy->batch.parts_left = 0;
    copy->to = output;

    /* Whole spans are faulted in, so most of a span must be the matrix's. */
    if (matrix_bytes(output) >= 4 * MIB && output.ld <= 2 * output.rows &&
        filling_is_untouched(matrix_at(output, output.rows / 2, output.cols / 2)))
        post(copy, 2 * MIB, URGENCY_IDLE);
}

void copy_cancel(struct copy *copy)
{
    copy->cancelled = true;
    batch_wait(&copy->batch);
}
