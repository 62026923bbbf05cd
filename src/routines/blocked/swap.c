#include "routines/blocked/swap.h"

#include <string.h>

enum { LINE_BYTES = 64 };

struct swaps {
    const char *pivots;
    int int_bytes;
    struct range rows;
    bool backward;
};

/* Inlined, so that the size is a constant. Swaps that reach most of a column would miss the cache
 * in a random order, so the next column is fetched meanwhile from top to bottom. */
__attribute__((always_inline)) static inline void swap_as(size_t size, struct swaps swaps,
                                                          struct matrix m, struct range cols)
{
    int64_t bytes = (int64_t)size, count = range_size(swaps.rows);
    int64_t stride = min_int((m.rows - swaps.rows.begin) * bytes / count, LINE_BYTES);

    for (int64_t col = cols.begin; col < cols.end; col++) {
        char *column = matrix_at(m, 0, col);
        const char *next = matrix_at(m, swaps.rows.begin, min_int(col + 1, cols.end - 1));

        for (int64_t step = 0; step < count; step++) {
            int64_t row = swaps.backward ? swaps.rows.end - 1 - step : swaps.rows.begin + step;
            int64_t other = (swaps.int_bytes == 4 ? ((const int32_t *)swaps.pivots)[row]
                                                  : ((const int64_t *)swaps.pivots)[row]) -
                            1;
            union element own, others;

            __builtin_prefetch(next + step * stride, 1, 2);
            memcpy(&own, column + row * bytes, size);
            memcpy(&others, column + other * bytes, size);
            memcpy(column + row * bytes, &others, size);
            memcpy(column + other * bytes, &own, size);
        }
    }
}

static void swap_in(void *context, struct matrix m, struct range cols)
{
    const struct swaps *swaps = context;

    if (type_bytes(m.type) == 4)
        swap_as(4, *swaps, m, cols);
    else if (type_bytes(m.type) == 8)
        swap_as(8, *swaps, m, cols);
    else
        swap_as(16, *swaps, m, cols);
}

void swap_rows(struct steps *steps, struct matrix m, struct range rows, bool backward)
{
    struct swaps swaps = {arg_pointer(steps->in, ARG_IPIV), steps->in->int_bytes, rows, backward};
    int64_t column_bytes =
        min_int((m.rows - rows.begin) * type_bytes(m.type), range_size(rows) * LINE_BYTES);

    if (range_size(rows) > 0)
        steps_on_host(steps, m,
                      (struct column_work){"laswp", swap_in, &swaps,
                                           2 * (double)column_bytes * (double)m.cols, true});
}
