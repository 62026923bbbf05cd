#include "driver/problem.h"

#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "driver/generic.h"

static const struct routine *routine_find(const struct routine *table, const char *name)
{
    for (; table->name && name[0]; table++)
        if (strcmp(table->name, name + 1) == 0 && strchr(table->types, name[0]))
            return table;
    return NULL;
}

bool problem_is_lapack(const struct problem *p)
{
    return !routine_find(level3_routines, p->name);
}

static void parse_option(struct problem *p, const char *key, const char *value)
{
    const struct {
        const char *key, *letters;
        char *flag;
        int *count;
        double *real;
    } options[] = {
        {"side", "LR", .flag = &p->side},
        {"uplo", "LU", .flag = &p->uplo},
        {"transa", "NTC", .flag = &p->transa},
        {"transb", "NTC", .flag = &p->transb},
        {"diag", "NU", .flag = &p->diag},
        {"jobz", "NV", .flag = &p->jobz},
        {"cblas", "RC", .flag = &p->cblas},
        {"m", .count = &p->m},
        {"n", .count = &p->n},
        {"k", .count = &p->k},
        {"nrhs", .count = &p->nrhs},
        {"pad", .count = &p->pad},
        {"fresh", .count = &p->fresh},
        {"reps", .count = &p->reps},
        {"alpha", .real = &p->alpha},
        {"beta", .real = &p->beta},
        {"enough", .real = &p->enough_ms},
        {"once", .real = &p->once_ms},
    };
    char *end, letter = (char)toupper((unsigned char)value[0]);
    double number = strtod(value, &end);
    bool is_number = end != value && !*end;

    for (int i = 0; i < COUNT_OF(options); i++) {
        if (strcmp(key, options[i].key) != 0)
            continue;
        if (options[i].flag && letter && strchr(options[i].letters, letter))
            *options[i].flag = letter;
        else if (options[i].count && is_number && number >= 0 && number <= INT_MAX / 2.0)
            *options[i].count = (int)number;
        else if (options[i].real && is_number)
            *options[i].real = number;
        else
            errx(2, "%s: bad value for %s: '%s'", p->name, key, value);
        return;
    }
    if (p->routine || !generic_takes(p->name, key))
        errx(2, "%s: unknown key '%s'", p->name, key);
}

struct problem problem_parse(const char *text, bool resident)
{
    struct problem p = {.resident = resident,
                        .side = 'L',
                        .uplo = 'L',
                        .transa = 'N',
                        .transb = 'N',
                        .diag = 'N',
                        .jobz = 'V',
                        .m = -1,
                        .k = -1,
                        .nrhs = 1,
                        .alpha = 1,
                        .enough_ms = 40,
                        .once_ms = INFINITY};
    char copy[512], *rest = copy;

    (void)snprintf(copy, sizeof(copy), "%s", text);
    (void)snprintf(p.name, sizeof(p.name), "%s", strsep(&rest, ":"));
    p.routine = routine_find(problem_is_lapack(&p) ? lapack_routines : level3_routines, p.name);
    if (!p.routine && !generic_knows(p.name))
        errx(2, "unknown routine '%s'", p.name);
    while (type_letter(p.type) != p.name[0])
        p.type++;

    while (rest) {
        char *value = strsep(&rest, ","), *key = strsep(&value, "=");

        parse_option(&p, key, value ? value : "");
    }
    p.m = p.m < 0 ? p.n : p.m;
    p.k = p.k < 0 ? p.n : p.k;
    if (!p.m || !p.n || !p.k || !p.nrhs)
        errx(2, "%s: needs n, and no size may be 0", p.name);
    if (p.cblas && problem_is_lapack(&p))
        errx(2, "%s has no CBLAS form", p.name);
    if (resident)
        p.cblas = 0;
    if (p.routine)
        p.routine->describe(&p);
    return p;
}

struct operand *problem_operand(struct problem *p, int index, int rows, int cols,
                                enum content content, enum shape shape)
{
    struct matrix view = matrix_make(p->type, NULL, rows, cols, rows + p->pad);

    if (p->cblas == 'R')
        view = matrix_transpose(matrix_make(p->type, NULL, cols, rows, cols + p->pad));
    p->operand[index] = (struct operand){.view = view, .content = content, .shape_read = shape};
    return &p->operand[index];
}

void problem_output(struct operand *operand, enum shape shape)
{
    operand->written = true;
    operand->shape_written = shape;
}

void *buffer_reserve(struct buffer *buffer, size_t bytes)
{
    /* Some of OpenBLAS's kernels read a little past their operands. */
    bytes += 64 * KIB;
    if (bytes > buffer->bytes) {
        void *larger = realloc(buffer->data, bytes);

        if (!larger)
            err(1, "allocating %zu bytes", bytes);
        *buffer = (struct buffer){larger, bytes};
    }
    return buffer->data;
}
