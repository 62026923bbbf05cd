#include "routines/args.h"

#include <string.h>

static int64_t int_at(const struct args *in, const void *array, int64_t index)
{
    return in->int_bytes == 8 ? ((const int64_t *)array)[index] : ((const int32_t *)array)[index];
}

static int64_t int_of(const struct args *in, union arg value)
{
    if (!in->cblas)
        return int_at(in, value.pointer, 0);
    return in->int_bytes == 8 ? value.integer : (int32_t)value.integer;
}

int64_t arg_int_at(const struct args *in, enum arg_name name, int64_t index)
{
    return int_at(in, arg_pointer(in, name), index);
}

void arg_set_int_at(const struct args *in, enum arg_name name, int64_t index, int64_t value)
{
    void *array = arg_pointer(in, name);

    if (in->int_bytes == 8)
        ((int64_t *)array)[index] = value;
    else
        ((int32_t *)array)[index] = (int32_t)value;
}

int64_t arg_int(const struct args *in, enum arg_name name)
{
    return arg_has(in, name) ? int_of(in, in->values[in->position[name] - 1]) : 0;
}

/* A CBLAS enumeration: its first value, and a letter for each value from there on. */
struct cblas_enum {
    int first;
    const char *letters;
};

static struct cblas_enum cblas_enum(enum arg_name name)
{
    switch (name) {
    case ARG_UPLO:
        return (struct cblas_enum){121, "UL"};
    case ARG_DIAG:
        return (struct cblas_enum){131, "NU"};
    case ARG_SIDE:
        return (struct cblas_enum){141, "LR"};
    default:
        return (struct cblas_enum){111, "NTC"};
    }
}

char arg_flag(const struct args *in, enum arg_name name)
{
    if (!arg_has(in, name))
        return 0;
    if (!in->cblas) {
        char letter = *(const char *)arg_pointer(in, name);

        /* Not toupper: the locale must not matter. */
        return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
    }

    struct cblas_enum values = cblas_enum(name);
    uint32_t index = (uint32_t)in->values[in->position[name] - 1].integer - (uint32_t)values.first;
    return (char)(index < strlen(values.letters) ? values.letters[index] : '?');
}

struct scalar arg_scalar(const struct args *in, enum arg_name name, enum type type)
{
    if (!arg_has(in, name))
        return SCALAR(0);

    const union arg *value = &in->values[in->position[name] - 1];
    bool by_value = in->cblas && !type_is_complex(type);

    return scalar_load(type, by_value ? value : value->pointer);
}

struct matrix arg_matrix(const struct args *in, enum arg_name name, int64_t rows, int64_t cols)
{
    if (!arg_has(in, name))
        return matrix_make(in->type, NULL, 0, 0, 1);

    int64_t ld = int_of(in, in->values[in->position[name]]);
    struct matrix m = matrix_make(in->type, arg_pointer(in, name), rows, cols, ld);

    m.trans = in->row_major;
    return m;
}

struct matrix arg_matrix_op(const struct args *in, enum arg_name name, char op, int64_t rows,
                            int64_t cols)
{
    if (op == 'N')
        return arg_matrix(in, name, rows, cols);

    /* NOLINTNEXTLINE(readability-suspicious-call-argument): it is stored the other way round. */
    struct matrix stored = arg_matrix(in, name, cols, rows);
    return op == 'C' ? matrix_adjoint(stored) : matrix_transpose(stored);
}

int args_first_invalid(const struct args *in)
{
    for (const struct parameter *at = in->parameters; at->kind; at++) {
        char letter = (char)(at->kind == KIND_FLAG ? arg_flag(in, at->name) : 0);

        if (at->kind == KIND_FLAG ? !letter || !strchr(at->letters, letter)
                                  : at->kind == KIND_SIZE && arg_int(in, at->name) < 0)
            return in->position[at->name];
    }
    return 0;
}

bool args_any_is(const struct args *in, enum arg_kind kind, int64_t value)
{
    for (const struct parameter *at = in->parameters; at->kind; at++) {
        if (at->kind == kind && arg_int(in, at->name) == value)
            return true;
    }
    return false;
}

enum shape arg_shape(const struct args *in)
{
    return arg_flag(in, ARG_UPLO) == 'U' ? SHAPE_UPPER : SHAPE_LOWER;
}

void args_encode(struct blas_flat *flat, enum blas_op op, const struct args *form,
                 union arg *values)
{
    bool complex_alpha = type_is_complex(form->type) && op != BLAS_HERK;
    bool complex_beta = complex_alpha && op != BLAS_HER2K;
    const struct {
        enum arg_name name;
        enum { FLAG, INTEGER, REAL, POINTER } kind;
        void *at;
    } fields[] = {
        {ARG_SIDE, FLAG, &flat->side},
        {ARG_UPLO, FLAG, &flat->uplo},
        {ARG_TRANSA, FLAG, &flat->transa},
        {ARG_TRANSB, FLAG, &flat->transb},
        {ARG_DIAG, FLAG, &flat->diag},
        {ARG_M, INTEGER, &flat->m},
        {ARG_N, INTEGER, &flat->n},
        {ARG_K, INTEGER, &flat->k},
        {ARG_ALPHA, complex_alpha ? POINTER : REAL, &flat->alpha},
        {ARG_BETA, complex_beta ? POINTER : REAL, &flat->beta},
        {ARG_A, POINTER, flat->a.data},
        {ARG_B, POINTER, flat->b.data},
        {ARG_C, POINTER, flat->c.data},
        {ARG_LDA, INTEGER, &flat->a.ld},
        {ARG_LDB, INTEGER, &flat->b.ld},
        {ARG_LDC, INTEGER, &flat->c.ld},
    };

    for (int i = 0; i < COUNT_OF(fields); i++) {
        if (!arg_has(form, fields[i].name))
            continue;

        union arg *value = &values[form->position[fields[i].name] - 1];
        struct cblas_enum flags = cblas_enum(fields[i].name);
        if (!form->cblas || fields[i].kind == POINTER)
            value->pointer = fields[i].at;
        else if (fields[i].kind == FLAG)
            value->integer =
                flags.first + (strchr(flags.letters, *(char *)fields[i].at) - flags.letters);
        else
            memcpy(value, fields[i].at, sizeof *value);
    }
}
