/* The four element types, as data, and one scalar that holds any of them exactly. */
#pragma once

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/kernel_function.h"

enum type { TYPE_S, TYPE_D, TYPE_C, TYPE_Z, TYPE_COUNT };

struct scalar {
    double re, im;
};

#define SCALAR(x) ((struct scalar){(x), 0})

/* Room for one element of any type, as BLAS and cuBLAS read it. */
union element {
    alignas(16) float fp32[2];
    double fp64[2];
};

KERNEL_FUNCTION bool type_is_complex(enum type type)
{
    return type == TYPE_C || type == TYPE_Z;
}

KERNEL_FUNCTION enum type type_real(enum type type)
{
    return type == TYPE_S || type == TYPE_C ? TYPE_S : TYPE_D;
}

/* The real numbers in one element. */
KERNEL_FUNCTION int type_parts(enum type type)
{
    return type_is_complex(type) ? 2 : 1;
}

KERNEL_FUNCTION int64_t type_bytes(enum type type)
{
    return (int64_t)(type_real(type) == TYPE_S ? 4 : 8) * type_parts(type);
}

static inline char type_letter(enum type type)
{
    return "sdcz"[type];
}

/* Real operations in one multiply-add. */
KERNEL_FUNCTION double type_fma_flops(enum type type)
{
    return type_is_complex(type) ? 8 : 2;
}

KERNEL_FUNCTION struct scalar scalar_load(enum type type, const void *from)
{
    const float *fp32 = (const float *)from;
    const double *fp64 = (const double *)from;

    if (type_real(type) == TYPE_S)
        return (struct scalar){fp32[0], type_is_complex(type) ? fp32[1] : 0};
    return (struct scalar){fp64[0], type_is_complex(type) ? fp64[1] : 0};
}

KERNEL_FUNCTION void scalar_store(enum type type, struct scalar value, void *to)
{
    for (int i = 0; i < type_parts(type); i++) {
        if (type_real(type) == TYPE_S)
            ((float *)to)[i] = (float)(i ? value.im : value.re);
        else
            ((double *)to)[i] = i ? value.im : value.re;
    }
}

KERNEL_FUNCTION struct scalar scalar_conj(struct scalar value)
{
    return (struct scalar){value.re, -value.im};
}

KERNEL_FUNCTION struct scalar scalar_conj_if(bool conj, struct scalar value)
{
    return conj ? scalar_conj(value) : value;
}

KERNEL_FUNCTION struct scalar scalar_times(struct scalar a, struct scalar b)
{
    return (struct scalar){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

KERNEL_FUNCTION struct scalar scalar_plus(struct scalar a, struct scalar b)
{
    return (struct scalar){a.re + b.re, a.im + b.im};
}

KERNEL_FUNCTION struct scalar scalar_minus(struct scalar a, struct scalar b)
{
    return (struct scalar){a.re - b.re, a.im - b.im};
}

/* The square of the modulus. */
KERNEL_FUNCTION double scalar_square(struct scalar value)
{
    return value.re * value.re + value.im * value.im;
}

/* a / b. It squares a b that is not real. */
KERNEL_FUNCTION struct scalar scalar_over(struct scalar a, struct scalar b)
{
    if (b.im == 0)
        return (struct scalar){a.re / b.re, a.im / b.re};
    return scalar_times(a, (struct scalar){b.re / scalar_square(b), -b.im / scalar_square(b)});
}

/* Between the modulus and 1.42 times it. */
KERNEL_FUNCTION double scalar_size(struct scalar value)
{
    return __builtin_fabs(value.re) + __builtin_fabs(value.im);
}

KERNEL_FUNCTION bool scalar_is_zero(struct scalar value)
{
    return value.re == 0 && value.im == 0;
}
