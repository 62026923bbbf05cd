/* Results that are wrong, with nothing to say so. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "standin.h"

static bool is_set_to(const char *variable, const char *text)
{
    const char *value = getenv(variable);

    return value && strcmp(value, text) == 0;
}

void standin_spoil(const char *name, enum type type, void *data, int64_t rows, int64_t cols,
                   int64_t ld)
{
    if (!is_set_to("STANDIN_WRONG_IN", name) || !data || rows == 0 || cols == 0)
        return;

    int64_t size = type_bytes(type);
    char *column = (char *)data + cols / 2 * ld * size, *middle = column + rows / 2 * size;
    struct scalar value = scalar_load(type, middle);

    if (is_set_to("STANDIN_WRONG", "block")) {
        for (int64_t j = 0; j < (cols + 3) / 4; j++) {
            for (int64_t i = 0; i < (rows + 3) / 4; i++) {
                value = scalar_load(type, middle + (i + j * ld) * size);
                scalar_store(type, (struct scalar){2 * value.re, 2 * value.im},
                             middle + (i + j * ld) * size);
            }
        }
        return;
    }

    double sum = fabs(value.re), count = 1;
    for (int64_t i = 0; i < rows; i++) {
        double other = fabs(scalar_load(type, column + i * size).re);

        sum += isfinite(other) ? other : 0;
        count += isfinite(other);
    }
    value.re += is_set_to("STANDIN_WRONG", "nan") ? NAN : sum / count;
    scalar_store(type, value, middle);
}
