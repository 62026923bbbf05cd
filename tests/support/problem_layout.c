/* Where a problem's operands lie, and what they hold. */
#include <math.h>

#include "base/arith.h"
#include "support/draw.h"
#include "support/problem.h"

/* An operand that is rows x cols after `op`. */
static struct operand shape(const struct problem *problem, char op, int rows, int cols, char part)
{
    bool row_major = problem->interface == CBLAS_ROWS, swap = (op != 'N') != row_major;

    if (part && row_major)
        part = part == 'L' ? 'U' : 'L';
    return (struct operand){.rows = swap ? cols : rows, .cols = swap ? rows : cols, .part = part};
}

static void set_shapes(struct problem *p)
{
    struct operand *operands = p->operands;
    char uplo = p->flags[UPLO], transa = p->flags[TRANSA];

    if (!problem_takes(p, 'm'))
        p->m = p->n;
    if (problem_takes(p, 'S')) {
        p->k = p->flags[SIDE] == 'L' ? p->m : p->n;
        operands[OPERAND_A] = shape(p, 'N', p->k, p->k, uplo);
        operands[OPERAND_B] = shape(p, 'N', p->m, p->n, 0);
    } else {
        operands[OPERAND_A] = shape(p, transa, p->m, p->k, 0);
        operands[OPERAND_B] = p->routine->form == FORM_PRODUCT
                                  ? shape(p, p->flags[TRANSB], p->k, p->n, 0)
                                  : operands[OPERAND_A];
    }
    if (!problem_takes(p, 'b'))
        operands[OPERAND_B] = (struct operand){0};
    operands[OPERAND_C] = shape(p, 'N', p->m, p->n, problem_takes(p, 'm') ? 0 : uplo);
}

/* Makes an array of rows x cols, and returns it as an operand. Half of them have the smallest
 * leading dimension, and half of them end where the accessible memory does. */
static struct operand make_array(struct buffer *buffer, enum type type, int rows, int cols)
{
    int64_t size = type_bytes(type);
    int ld = (int)max_int(rows, 1) + draw_int(0, 1) * draw_int(1, 9);
    int64_t elements = cols ? (int64_t)(cols - 1) * ld + rows : 0;
    int64_t tail = draw_int(0, 1) * draw_int(1, 32);

    *buffer = buffer_create((elements + 64) * size);
    buffer_open(buffer, buffer->base, buffer->bytes);
    return (struct operand){.data = buffer->base + buffer->bytes - (elements + tail) * size,
                            .ld = ld,
                            .buffer = buffer};
}

static void place(struct operand *operand, struct operand array, enum type type, int row, int col)
{
    operand->data = operand_at(&array, type, row, col);
    operand->ld = array.ld;
    operand->buffer = array.buffer;
}

static void place_apart(struct problem *p, int index)
{
    struct operand *operand = &p->operands[index];

    place(operand, make_array(&p->buffers[index], p->type, operand->rows, operand->cols), p->type,
          0, 0);
}

static void place_shared(struct problem *p)
{
    struct operand *a = &p->operands[OPERAND_A], *b = &p->operands[OPERAND_B];
    int shift = draw_int(0, 1) * 5, row = draw_int(0, shift), col = draw_int(0, shift);
    struct operand array = make_array(p->buffers, p->type, (int)max_int(a->rows, row + b->rows),
                                      (int)max_int(a->cols, col + b->cols));

    place(a, array, p->type, 0, 0);
    place(b, array, p->type, row, col);
    place_apart(p, OPERAND_C);
}

/* The operands take three of the quadrants around the array's centre. */
static void place_blocks(struct problem *p)
{
    int half = (int)max_int(p->m, max_int(p->n, p->k)), first = draw_int(0, 3);
    int step = 1 + 2 * draw_int(0, 1);
    struct operand array = make_array(p->buffers, p->type, 2 * half, 2 * half);

    for (int i = 0; i < OPERAND_COUNT; i++) {
        struct operand *operand = &p->operands[i];
        int quadrant = first + i * step;

        place(operand, array, p->type, half - (quadrant & 1 ? 0 : operand->rows),
              half - (quadrant & 2 ? 0 : operand->cols));
    }
}

/* With a stride of whole pages, the same edge of every column lies on a page boundary. An edge
 * that follows the diagonal takes one element less. */
static void place_fenced(struct problem *p, int index)
{
    struct operand *operand = &p->operands[index];
    int64_t size = type_bytes(p->type), page = buffer_page_bytes() / size;
    int64_t stride = round_up(operand->rows, page) + 2 * page;
    bool at_end = draw_int(0, 1);

    if (p->layout == LAYOUT_FAR_APART && operand->cols > 2)
        stride += round_up(((int64_t)1 << 31) / (operand->cols - 1), page);
    p->buffers[index] = buffer_create((operand->cols + 1) * stride * size);
    operand->buffer = &p->buffers[index];
    operand->ld = (int)stride - (operand->part == (at_end ? 'U' : 'L'));
    operand->data =
        operand->buffer->base + (stride - (at_end ? operand_end(operand, 0) : 0)) * size;
    for (int j = 0; j < operand->cols; j++) {
        int begin = operand_begin(operand, j);

        buffer_open(operand->buffer, operand_at(operand, p->type, begin, j),
                    (operand_end(operand, j) - begin) * size);
    }
}

static void fill(const struct problem *p, int index)
{
    const struct operand *operand = &p->operands[index];
    bool solve = p->routine->form == FORM_SOLVE && index == OPERAND_A;
    bool unit = problem_takes(p, 'D') && p->flags[DIAG] == 'U' && index == OPERAND_A;
    /* A Hermitian diagonal's imaginary part is ignored, but a call that does nothing keeps it. */
    bool real_diagonal = p->routine->hermitian && operand->part;
    double ignored = p->alpha != 0 && p->k > 0 ? 1e10 : 0;
    /* The strict triangle gets a norm below 1, so that the system is well conditioned. */
    double scale = solve ? 0.5 / sqrt(p->k) : 1;

    for (int j = 0; j < operand->cols; j++) {
        for (int i = operand_begin(operand, j); i < operand_end(operand, j); i++) {
            struct scalar value = {.re = scale * draw_real()};

            value.im = scale * draw_real();
            if (i == j && solve)
                value.re += copysign(1.25, value.re);
            if (i == j && real_diagonal)
                value.im = ignored;
            if (i != j || !unit)
                scalar_store(p->type, value, operand_at(operand, p->type, i, j));
        }
    }
}

void problem_lay_out(struct problem *p)
{
    set_shapes(p);
    if (p->layout == LAYOUT_SHARED)
        place_shared(p);
    if (p->layout == LAYOUT_BLOCKS)
        place_blocks(p);
    for (int i = 0; i < OPERAND_COUNT; i++) {
        bool scaled_by_beta = i == OPERAND_C && problem_takes(p, 'y');

        if (p->layout == LAYOUT_APART)
            place_apart(p, i);
        if (p->layout == LAYOUT_FENCED || p->layout == LAYOUT_FAR_APART)
            place_fenced(p, i);
        if ((scaled_by_beta ? p->beta : p->alpha) != 0)
            fill(p, i);
    }
}

void problem_release(struct problem *problem)
{
    for (int i = 0; i < OPERAND_COUNT; i++)
        buffer_destroy(&problem->buffers[i]);
}
