/* What the functions of the elementwise kernel share. They compute in double precision. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/matrix.h"

/* A key holds a size that is not negative, to 33 bits, above an index. So the largest of many keys
 * names the place of the largest size, whatever the order in which they are compared. Of equal
 * sizes the first wins, or the last. */
enum { KEY_INDICES = 1 << 19 };

KERNEL_FUNCTION uint64_t key_make(double size, int64_t index, bool last_wins)
{
    uint64_t bits;

    memcpy(&bits, &size, sizeof bits);
    return (bits & ~(uint64_t)(KEY_INDICES - 1)) |
           (uint64_t)(last_wins ? index : KEY_INDICES - 1 - index);
}

KERNEL_FUNCTION int64_t key_index(int64_t key, bool last_wins)
{
    int64_t index = key & (KEY_INDICES - 1);

    return last_wins ? index : KEY_INDICES - 1 - index;
}

/* Elements at equal distances. */
struct strided {
    const char *first;
    int64_t step_bytes;
};

/* In a storage view, from this element on. */
KERNEL_FUNCTION struct strided strided_across(struct matrix m, int64_t row, int64_t col)
{
    return (struct strided){matrix_at(m, row, col), m.ld * type_bytes(m.type)};
}

KERNEL_FUNCTION struct strided strided_down(struct matrix m, int64_t row, int64_t col)
{
    return (struct strided){matrix_at(m, row, col), type_bytes(m.type)};
}

KERNEL_FUNCTION struct scalar strided_dot_as(enum type type, struct strided x, struct strided y,
                                             bool conj_y, int count)
{
    struct scalar sum = {0, 0};

#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
    for (int i = 0; i < count; i++) {
        struct scalar a = scalar_load(type, x.first + i * x.step_bytes);
        struct scalar b = scalar_load(type, y.first + i * y.step_bytes);

        if (type_is_complex(type))
            sum = scalar_plus(sum, scalar_times(a, scalar_conj_if(conj_y, b)));
        else
            sum.re += a.re * b.re;
    }
    return sum;
}

/* With a loop for each type, so that several loads can be under way at once. */
KERNEL_SUBROUTINE struct scalar strided_dot(enum type type, struct strided x, struct strided y,
                                            bool conj_y, int64_t count)
{
    switch (type) {
    case TYPE_S:
        return strided_dot_as(TYPE_S, x, y, false, (int)count);
    case TYPE_D:
        return strided_dot_as(TYPE_D, x, y, false, (int)count);
    case TYPE_C:
        return strided_dot_as(TYPE_C, x, y, conj_y, (int)count);
    default:
        return strided_dot_as(TYPE_Z, x, y, conj_y, (int)count);
    }
}

KERNEL_FUNCTION void element_exchange(struct matrix m, int64_t row, int64_t other, int64_t col)
{
    struct scalar held = matrix_load(m, row, col);

    matrix_store(m, row, col, matrix_load(m, other, col));
    matrix_store(m, other, col, held);
}

KERNEL_FUNCTION void element_subtract(struct matrix m, int64_t row, int64_t col,
                                      struct scalar value)
{
    matrix_store(m, row, col, scalar_minus(matrix_load(m, row, col), value));
}
