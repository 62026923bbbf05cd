#include "driver/operands.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arith.h"
#include "driver/parallel.h"
#include "driver/vector.h"

struct fill {
    struct matrix storage, reflectors;
    enum content content;
    uint64_t seed;
};

static void fill_column(void *context, int thread, int64_t col)
{
    const struct fill *fill = context;
    struct matrix m = fill->storage;
    int64_t parts = m.rows * (type_is_complex(m.type) ? 2 : 1);
    uint64_t first = fill->seed + (uint64_t)(col * parts);
    void *column = matrix_at(m, 0, col);
    bool plain = fill->content <= CONTENT_RANDOM;
    /* Noise of norm below 1/2: a random matrix's is at most 1.7 sqrt(n). */
    double scale = plain ? 1 : 0.25 / sqrt((double)max_int(m.rows, m.cols));

    (void)thread;
    if (fill->content == CONTENT_IDENTITY)
        scale = 0;
    if (type_real(m.type) == TYPE_S)
        for (int64_t i = 0; i < parts; i++)
            ((float *)column)[i] = (float)(scale * random_at(first + (uint64_t)i));
    else
        for (int64_t i = 0; i < parts; i++)
            ((double *)column)[i] = scale * random_at(first + (uint64_t)i);

    if (col < m.rows) {
        void *at =
            matrix_at(m, fill->content == CONTENT_ROTATED ? (col + m.rows / 3) % m.rows : col, col);

        scalar_store(m.type, SCALAR(scalar_load(m.type, at).re + !plain), at);
    }
}

/* I - tau v v' is unitary for tau = 2 / v'v, where v is 1 and then the column below the diagonal.
 */
static void fill_tau(void *context, int thread, int64_t col)
{
    const struct fill *fill = context;
    struct matrix v = fill->reflectors;
    double squares = norm_squared(
        matrix_block(v, (struct range){col + 1, v.rows}, (struct range){col, col + 1}));

    (void)thread;
    scalar_store(v.type, SCALAR(2 / (1 + squares)), matrix_at(fill->storage, col, 0));
}

static void fill_pivots(struct matrix pivots)
{
    for (int64_t i = 0; i < pivots.rows; i++) {
        int64_t row = 1 + i + (int64_t)(fabs(random_at((uint64_t)i)) * (double)(pivots.rows - i));

        if (pivots.type == TYPE_D)
            ((int64_t *)pivots.data)[i] = row;
        else
            ((int32_t *)pivots.data)[i] = (int32_t)row;
    }
}

static void fill_operand(const struct problem *p, int index, struct matrix view)
{
    struct fill fill = {matrix_storage(view), p->operand[A].view, p->operand[index].content,
                        (uint64_t)(index + 1) << 48};

    if (fill.content == CONTENT_PIVOTS)
        fill_pivots(view);
    else if (fill.content == CONTENT_TAU)
        parallel_columns(fill.reflectors, fill_tau, &fill);
    else
        parallel_columns(fill.storage, fill_column, &fill);
}

size_t operand_span_bytes(const struct operand *operand)
{
    struct matrix m = matrix_storage(operand->view);

    return (size_t)(m.ld * m.cols * type_bytes(m.type));
}

void operands_prepare(struct problem *p)
{
    static struct buffer buffers[OPERAND_COUNT], originals[OPERAND_COUNT];

    for (int i = 0; i < OPERAND_COUNT; i++) {
        struct operand *operand = &p->operand[i];

        operand->view.data = buffer_reserve(&buffers[i], operand_span_bytes(operand));
        operand->before = operand->view;
        /* An output is filled too: that touches its pages and wipes the last case's result. */
        fill_operand(p, i, operand->view);
        if (operand->written && operand->content != CONTENT_NONE) {
            operand->before.data = buffer_reserve(&originals[i], operand_span_bytes(operand));
            fill_operand(p, i, operand->before);
        }
    }
}

void operands_restore(const struct problem *p)
{
    int64_t page = sysconf(_SC_PAGESIZE);

    for (int i = 0; i < OPERAND_COUNT; i++) {
        const struct operand *operand = &p->operand[i];
        int64_t address = (int64_t)(uintptr_t)operand->view.data;
        int64_t skip = round_up(address, page) - address;
        int64_t pages = ((int64_t)operand_span_bytes(operand) - skip) / page;

        if (operand->written && operand->content != CONTENT_NONE)
            fill_operand(p, i, operand->view);
        else if (operand->written && p->fresh && pages > 0)
            madvise(operand->view.data + skip, (size_t)(pages * page), MADV_DONTNEED);
    }
}

double operands_link_bytes(const struct problem *p)
{
    double bytes = 0;

    for (const struct operand *at = p->operand; at < p->operand + OPERAND_COUNT; at++) {
        /* An identity can be made where it is needed. */
        if (at->content != CONTENT_NONE && at->content != CONTENT_IDENTITY)
            bytes += matrix_bytes(matrix_shaped(at->view, at->shape_read));
        if (at->written && !at->scratch)
            bytes += matrix_bytes(matrix_shaped(at->view, at->shape_written));
    }
    return bytes;
}
