/* The arguments of one intercepted call, read by their names in the routine tables. These
 * functions hide the interface (Fortran or CBLAS), the layout and the integer width. An argument
 * that the routine lacks reads as zero or NULL, unless a function says otherwise. */
#pragma once

#include <stddef.h>

#include "base/blas.h"
#include "routine_list.h"

/* One argument as it was passed. A 32-bit CBLAS integer has garbage in its upper half. */
union arg {
    void *pointer;
    int64_t integer;
    float fp32;
    double fp64;
};

/* src/abi/level3.txt explains them. */
enum arg_kind {
    KIND_NONE,
    KIND_FLAG,
    KIND_SIZE,
    KIND_INTEGER,
    KIND_SCALAR,
    KIND_REAL,
    KIND_MATRIX,
    KIND_VECTOR,
    KIND_WORK,
    KIND_LENGTH,
    KIND_RESULT
};

struct parameter {
    uint8_t name, kind;
    char letters[6]; /* that a flag may be */
};

struct args {
    const union arg *values; /* without CBLAS's leading layout */
    const uint8_t *position; /* by name: 1 + the index in `values`, or 0 if the routine lacks it */
    const struct parameter *parameters; /* in the order of `values`, up to one of KIND_NONE */
    enum routine_id routine;
    enum type type;
    int int_bytes; /* 4 or 8 */
    bool cblas, row_major;

    /* Another routine of the caller's library, such as (TYPE_D, "sterf"), or NULL. It has this
     * call's interface and integer width. */
    void *(*find_on_cpu)(const struct args *in, enum type type, const char *name);
};

static inline bool arg_has(const struct args *in, enum arg_name name)
{
    return in->position[name] != 0;
}

static inline void *arg_pointer(const struct args *in, enum arg_name name)
{
    return arg_has(in, name) ? in->values[in->position[name] - 1].pointer : NULL;
}

/* Element `index` of an integer array, at the caller's width. */
int64_t arg_int_at(const struct args *in, enum arg_name name, int64_t index);
void arg_set_int_at(const struct args *in, enum arg_name name, int64_t index, int64_t value);

int64_t arg_int(const struct args *in, enum arg_name name);

/* `otherwise` if the routine lacks it. */
static inline int64_t arg_int_or(const struct args *in, enum arg_name name, int64_t otherwise)
{
    return arg_has(in, name) ? arg_int(in, name) : otherwise;
}

/* The flag as Fortran's upper-case letter; '?' for a CBLAS value that `name` cannot take. */
char arg_flag(const struct args *in, enum arg_name name);

/* `type` is the scalar's own, which may be real in a complex routine. */
struct scalar arg_scalar(const struct args *in, enum arg_name name, enum type type);

/* A rows x cols matrix whose leading dimension is the next argument. */
struct matrix arg_matrix(const struct args *in, enum arg_name name, int64_t rows, int64_t cols);

/* op(matrix), which is rows x cols; `op` is 'N', 'T' or 'C'. */
struct matrix arg_matrix_op(const struct args *in, enum arg_name name, char op, int64_t rows,
                            int64_t cols);

/* The position of the first flag or dimension that is invalid, counted from 1; or 0. */
int args_first_invalid(const struct args *in);

/* Whether an integer of this role has this value. */
bool args_any_is(const struct args *in, enum arg_kind kind, int64_t value);

/* The triangle that `uplo` names. */
enum shape arg_shape(const struct args *in);

/* The other way: writes the values that pass `flat` to the routine that `form` describes. They
 * point into `flat`, and suit either integer width. */
void args_encode(struct blas_flat *flat, enum blas_op op, const struct args *form,
                 union arg *values);
