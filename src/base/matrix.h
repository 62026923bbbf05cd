/* Views of column-major storage, in host or device memory. A view owns nothing. */
#pragma once

#include "base/arith.h"
#include "base/type.h"

enum shape { SHAPE_FULL, SHAPE_LOWER, SHAPE_UPPER };

/* Sizes, shape and indices are those of the view, after `trans`. */
struct matrix {
    char *data;
    int64_t rows, cols, ld;
    /* A lower shape holds the elements with i - j >= diagonal, an upper those with i - j <= it. */
    int64_t diagonal;
    enum shape shape;
    enum type type;
    bool trans, conj;
};

/* The indices from `begin` up to, but without, `end`. */
struct range {
    int64_t begin, end;
};

static inline int64_t range_size(struct range range)
{
    return range.end - range.begin;
}

/* The overlap of two ranges. If there is none, its size is zero or less. */
static inline struct range range_common(struct range a, struct range b)
{
    return (struct range){max_int(a.begin, b.begin), min_int(a.end, b.end)};
}

/* At most `size` indices of `whole`, from `begin` on. */
static inline struct range range_from(struct range whole, int64_t begin, int64_t size)
{
    return (struct range){begin, min_int(begin + size, whole.end)};
}

static inline struct matrix matrix_make(enum type type, void *data, int64_t rows, int64_t cols,
                                        int64_t ld)
{
    return (struct matrix){
        .data = (char *)data, .rows = rows, .cols = cols, .ld = ld, .type = type};
}

KERNEL_FUNCTION bool matrix_is_empty(struct matrix m)
{
    return m.rows <= 0 || m.cols <= 0;
}

/* As BLAS's `trans` arguments spell it. */
static inline char matrix_trans_letter(struct matrix m)
{
    return "NTC"[m.trans ? 1 + m.conj : 0];
}

/* No negative size, and a leading dimension that BLAS accepts. */
bool matrix_valid(struct matrix m);

KERNEL_FUNCTION char *matrix_at(struct matrix m, int64_t row, int64_t col)
{
    return m.data + (m.trans ? col + row * m.ld : row + col * m.ld) * type_bytes(m.type);
}

/* Only these touch elements, which must be in host memory unless a kernel calls them. All but
 * matrix_element ignore `conj`. A copy is between two views that differ in their address and
 * leading dimension alone. */
KERNEL_FUNCTION struct scalar matrix_load(struct matrix m, int64_t row, int64_t col)
{
    return scalar_load(m.type, matrix_at(m, row, col));
}

KERNEL_FUNCTION struct scalar matrix_element(struct matrix m, int64_t row, int64_t col)
{
    return scalar_conj_if(m.conj, matrix_load(m, row, col));
}

/* 64-bit integers lie in matrices of doubles, since transfers only move bits. */
KERNEL_FUNCTION int64_t *matrix_word(struct matrix m, int64_t row, int64_t col)
{
    return (int64_t *)matrix_at(m, row, col);
}

KERNEL_FUNCTION void matrix_store(struct matrix m, int64_t row, int64_t col, struct scalar value)
{
    scalar_store(m.type, value, matrix_at(m, row, col));
}

void matrix_copy(struct matrix from, struct matrix to);

struct matrix matrix_block(struct matrix m, struct range rows, struct range cols);
struct matrix matrix_rows(struct matrix m, struct range rows);
struct matrix matrix_cols(struct matrix m, struct range cols);
struct matrix matrix_transpose(struct matrix m);
struct matrix matrix_adjoint(struct matrix m);

/* The triangle on one side of the main diagonal, with the diagonal; or all, for SHAPE_FULL. */
struct matrix matrix_shaped(struct matrix m, enum shape shape);

/* The same elements as they lie in memory: neither transposed nor conjugated. */
struct matrix matrix_storage(struct matrix m);

/* The same view of other storage, which has no padding; and the size of that storage. */
struct matrix matrix_packed(struct matrix m, void *data);
int64_t matrix_packed_bytes(struct matrix m);

/* The bytes from the first element of the storage to the end of its last. */
int64_t matrix_span_bytes(struct matrix m);

/* The imaginary parts of the diagonal of a complex square, as a real storage view of one row. */
struct matrix matrix_imaginary_diagonal(struct matrix m);

/* The rows in which any of these columns has an element of the shape. */
struct range matrix_rows_used(struct matrix m, struct range cols);

/* Elements of the shape, and their bytes. Doubles, since they feed estimates. */
double matrix_elements(struct matrix m);
double matrix_bytes(struct matrix m);

/* False only if the two rectangles share no byte. Exact for equal leading dimensions. */
bool matrix_may_overlap(struct matrix a, struct matrix b);

/* True if every element of `part` is an element of `whole`; both are storage views. Sets where in
 * `whole` the part lies. A triangle's diagonal has a meaning of its own (real, or unit), so only a
 * part of the same shape can have it. */
bool matrix_locate(struct matrix whole, struct matrix part, struct range *rows, struct range *cols);
