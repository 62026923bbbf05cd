#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool array_grow(void *array, int *capacity, size_t element_bytes)
{
    void *elements;

    memcpy(&elements, array, sizeof elements);
    elements = reallocarray(elements, 2 * (size_t)*capacity + 16, element_bytes);
    if (!elements)
        return false;
    memcpy(array, &elements, sizeof elements);
    *capacity = 2 * *capacity + 16;
    return true;
}

/* An array on the heap. It starts as zero, and its owner frees `at`. */
#define ARRAY(element)                                                                             \
    struct {                                                                                       \
        __typeof__(element) *at;                                                                   \
        int count, capacity;                                                                       \
    }

/* Makes room for one more element, or gives false and changes nothing. */
#define ARRAY_MAKE_ROOM(array, count, capacity)                                                    \
    ((count) < (capacity) || array_grow(&(array), &(capacity), sizeof *(array)))
#define ARRAY_APPEND(array, value)                                                                 \
    (ARRAY_MAKE_ROOM((array).at, (array).count, (array).capacity) &&                               \
     ((array).at[(array).count++] = (value), true))
