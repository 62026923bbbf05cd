#include "base/matrix.h"

#include <string.h>

bool matrix_valid(struct matrix m)
{
    return m.rows >= 0 && m.cols >= 0 && m.ld >= max_int(1, m.trans ? m.cols : m.rows);
}

struct matrix matrix_block(struct matrix m, struct range rows, struct range cols)
{
    m.data = matrix_at(m, rows.begin, cols.begin);
    m.rows = range_size(rows);
    m.cols = range_size(cols);
    m.diagonal += cols.begin - rows.begin;
    return m;
}

struct matrix matrix_rows(struct matrix m, struct range rows)
{
    return matrix_block(m, rows, (struct range){0, m.cols});
}

struct matrix matrix_cols(struct matrix m, struct range cols)
{
    return matrix_block(m, (struct range){0, m.rows}, cols);
}

struct matrix matrix_transpose(struct matrix m)
{
    struct matrix t = m;

    t.rows = m.cols;
    t.cols = m.rows;
    t.trans = !m.trans;
    t.diagonal = -m.diagonal;
    if (m.shape != SHAPE_FULL)
        t.shape = m.shape == SHAPE_LOWER ? SHAPE_UPPER : SHAPE_LOWER;
    return t;
}

struct matrix matrix_adjoint(struct matrix m)
{
    m.conj = !m.conj && type_is_complex(m.type);
    return matrix_transpose(m);
}

struct matrix matrix_shaped(struct matrix m, enum shape shape)
{
    m.shape = shape;
    m.diagonal = 0;
    return m;
}

struct matrix matrix_storage(struct matrix m)
{
    m.conj = false;
    return m.trans ? matrix_transpose(m) : m;
}

struct matrix matrix_packed(struct matrix m, void *data)
{
    m.data = data;
    m.ld = max_int(matrix_storage(m).rows, 1);
    return m;
}

int64_t matrix_packed_bytes(struct matrix m)
{
    return m.rows * m.cols * type_bytes(m.type);
}

int64_t matrix_span_bytes(struct matrix m)
{
    m = matrix_storage(m);
    return matrix_is_empty(m) ? 0 : ((m.cols - 1) * m.ld + m.rows) * type_bytes(m.type);
}

struct matrix matrix_imaginary_diagonal(struct matrix m)
{
    enum type real = type_real(m.type);

    return matrix_make(real, m.data + type_bytes(real), 1, m.rows, 2 * (m.ld + 1));
}

struct range matrix_rows_used(struct matrix m, struct range cols)
{
    struct range rows = {0, m.rows};

    if (m.shape == SHAPE_LOWER)
        rows.begin = clamp_int(cols.begin + m.diagonal, 0, m.rows);
    else if (m.shape == SHAPE_UPPER)
        rows.end = clamp_int(cols.end + m.diagonal, 0, m.rows);
    return rows;
}

void matrix_copy(struct matrix from, struct matrix to)
{
    from = matrix_storage(from);
    to = matrix_storage(to);
    for (int64_t j = 0; j < from.cols; j++) {
        struct range rows = matrix_rows_used(from, (struct range){j, j + 1});

        memcpy(matrix_at(to, rows.begin, j), matrix_at(from, rows.begin, j),
               (size_t)(range_size(rows) * type_bytes(from.type)));
    }
}

/* Elements of a right triangle with legs of this length. */
static double triangle(int64_t leg)
{
    return leg > 0 ? (double)leg * (double)(leg + 1) / 2 : 0;
}

double matrix_elements(struct matrix m)
{
    if (m.shape == SHAPE_FULL)
        return (double)m.rows * (double)m.cols;
    if (m.shape == SHAPE_UPPER)
        m = matrix_transpose(m);

    /* The triangle in the bottom left corner, less what sticks out above and to the right. */
    int64_t leg = m.rows - m.diagonal;
    return triangle(leg) - triangle(leg - m.rows) - triangle(leg - m.cols) +
           triangle(leg - m.rows - m.cols);
}

double matrix_bytes(struct matrix m)
{
    return matrix_elements(m) * (double)type_bytes(m.type);
}

bool matrix_may_overlap(struct matrix a, struct matrix b)
{
    if (matrix_is_empty(a) || matrix_is_empty(b))
        return false;

    const struct matrix *low = (uintptr_t)a.data <= (uintptr_t)b.data ? &a : &b;
    const struct matrix *high = low == &a ? &b : &a;
    int64_t distance = (int64_t)((uintptr_t)high->data - (uintptr_t)low->data);
    int64_t pitch = low->ld * type_bytes(low->type);
    int64_t height = (low->trans ? low->cols : low->rows) * type_bytes(low->type);
    int64_t width = low->trans ? low->rows : low->cols;

    if (distance >= (width - 1) * pitch + height)
        return false;
    if (pitch != high->ld * type_bytes(high->type))
        return true;

    /* The higher view starts inside a column of the lower, or wraps into the next one. */
    int64_t row = distance % pitch;
    return row < height ||
           row + (high->trans ? high->cols : high->rows) * type_bytes(high->type) > pitch;
}

bool matrix_locate(struct matrix whole, struct matrix part, struct range *rows, struct range *cols)
{
    int64_t distance = (int64_t)((uintptr_t)part.data - (uintptr_t)whole.data);

    if (whole.ld != part.ld || distance < 0 || distance % type_bytes(whole.type) != 0)
        return false;
    distance /= type_bytes(whole.type);
    *rows = (struct range){distance % whole.ld, distance % whole.ld + part.rows};
    *cols = (struct range){distance / whole.ld, distance / whole.ld + part.cols};
    if (rows->end > whole.rows || cols->end > whole.cols)
        return false;

    struct matrix there = matrix_block(whole, *rows, *cols);
    if (there.shape == part.shape && there.diagonal == part.diagonal)
        return true;
    there.diagonal += there.shape == SHAPE_UPPER ? -1 : 1;
    return matrix_elements(there) == (double)there.rows * (double)there.cols;
}
