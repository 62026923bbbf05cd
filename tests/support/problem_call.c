/* The routines, and how each interface passes their arguments. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "support/problem.h"

#define ROUTINES(X)                                                                                \
    X(gemm, ALL, PRODUCT, "TVmnkxabyc")                                                            \
    X(gemmt, ALL, PRODUCT, "UTVnkxabyc")                                                           \
    X(gemmtr, ALL, PRODUCT, "UTVnkxabyc")                                                          \
    X(symm, ALL, SYMMETRIC, "SUmnxabyc")                                                           \
    X(hemm, COMPLEX, SYMMETRIC, "SUmnxabyc")                                                       \
    X(syrk, ALL, RANK_K, "UTnkxayc")                                                               \
    X(herk, COMPLEX, RANK_K, "UTnkxayc")                                                           \
    X(syr2k, ALL, RANK_2K, "UTnkxabyc")                                                            \
    X(her2k, COMPLEX, RANK_2K, "UTnkxabyc")                                                        \
    X(trmm, ALL, MULTIPLY, "SUTDmnxac")                                                            \
    X(trsm, ALL, SOLVE, "SUTDmnxac")

#define COMPLEX(F, name) F(TYPE_C, c##name) F(TYPE_Z, z##name)
#define ALL(F, name) F(TYPE_S, s##name) F(TYPE_D, d##name) COMPLEX(F, name)

#define DECLARE(type, name) void name##_(void), cblas_##name(void);
#define X(name, types, form, arguments) types(DECLARE, name)
ROUTINES(X)
#undef X

#define ENTRY(type, name) .fortran[type] = name##_, .cblas[type] = cblas_##name,
#define X(name, types, form, arguments)                                                            \
    {#name, FORM_##form, #name[0] == 'h', arguments, types(ENTRY, name)},
const struct routine problem_routines[] = {ROUTINES(X)};
#undef X

const int problem_routine_count = COUNT_OF(problem_routines);

static const struct {
    char argument;
    const char *values;
    int first_cblas;
} flags[] = {
    [SIDE] = {'S', "LR", 141},    [UPLO] = {'U', "UL", 121}, [TRANSA] = {'T', "NTC", 111},
    [TRANSB] = {'V', "NTC", 111}, [DIAG] = {'D', "NU", 131},
};

bool problem_takes(const struct problem *problem, char argument)
{
    return strchr(problem->routine->arguments, argument);
}

const char *problem_flag_values(const struct problem *problem, enum flag flag)
{
    enum form form = problem->routine->form;

    if (!problem_takes(problem, flags[flag].argument))
        return flag == SIDE ? "L" : flag == UPLO ? "U" : "N";
    if (flag == TRANSA && type_is_complex(problem->type) &&
        (form == FORM_RANK_K || form == FORM_RANK_2K))
        return problem->routine->hermitian ? "NC" : "NT";
    return flags[flag].values;
}

struct problem problem_parse(int count, char **words)
{
    static const char types[] = "sdcz";
    const char *letter = count == 6 && words[0][0] ? strchr(types, words[0][0]) : NULL;

    for (int i = 0; letter && strlen(words[1]) >= FLAG_COUNT && i < problem_routine_count; i++) {
        struct problem problem = {.routine = &problem_routines[i],
                                  .type = (enum type)(letter - types),
                                  .m = atoi(words[2]),
                                  .n = atoi(words[3]),
                                  .k = atoi(words[4]),
                                  .alpha = 0.75,
                                  .beta = atof(words[5])};

        memcpy(problem.flags, words[1], FLAG_COUNT);
        for (int j = 0; j < OPERAND_COUNT; j++)
            problem.on_device[j] = strchr(words[1], 'a' + j) != NULL;
        if (strcmp(problem.routine->name, words[0] + 1) == 0)
            return problem;
    }
    fprintf(stderr, "expected ROUTINE FLAGS M N K BETA, such as: dgemm LUNNN 4 4 4 1\n");
    exit(2);
}

struct argument_list {
    bool cblas;
    int count, real_count;
    intptr_t words[14];
    union element storage[14];
    double reals[2]; /* CBLAS's scalars that go by value */
};

static void add_bytes(struct argument_list *list, const void *value, size_t bytes)
{
    list->words[list->count] = (intptr_t)memcpy(&list->storage[list->count], value, bytes);
    list->count++;
}

static void add_int(struct argument_list *list, int value)
{
    if (list->cblas)
        list->words[list->count++] = value;
    else
        add_bytes(list, &value, sizeof value);
}

static void add_scalar(struct argument_list *list, enum type type, double complex value)
{
    union element element;

    scalar_store(type, (struct scalar){creal(value), cimag(value)}, &element);
    if (list->cblas && !type_is_complex(type))
        list->reals[list->real_count++] = creal(value);
    else
        add_bytes(list, &element, type_bytes(type));
}

static void add_flag(struct argument_list *list, const struct problem *problem, char argument)
{
    for (int i = 0; i < FLAG_COUNT; i++) {
        char letter = problem->flags[i];
        char spelled = (char)(problem->interface == FORTRAN_LOWER_CASE ? tolower(letter) : letter);
        const char *value = strchr(flags[i].values, letter);

        if (flags[i].argument != argument)
            continue;
        if (list->cblas)
            add_int(list, value ? flags[i].first_cblas + (int)(value - flags[i].values) : 99);
        else
            add_bytes(list, &spelled, 1);
    }
}

static void add_operand(struct argument_list *list, const struct operand *operand)
{
    const struct buffer *buffer = operand->buffer;
    char *base = buffer->device ? buffer->device : buffer->base;

    list->words[list->count++] = (intptr_t)(base + (operand->data - buffer->base));
    add_int(list, operand->ld);
}

static void add_argument(struct argument_list *list, const struct problem *problem, char argument)
{
    const struct routine *routine = problem->routine;
    bool real = routine->hermitian && (routine->form == FORM_RANK_K ||
                                       (routine->form == FORM_RANK_2K && argument == 'y'));

    if (strchr("mnk", argument))
        add_int(list, argument == 'm' ? problem->m : argument == 'n' ? problem->n : problem->k);
    else if (strchr("xy", argument))
        add_scalar(list, real ? type_real(problem->type) : problem->type,
                   argument == 'x' ? problem->alpha : problem->beta);
    else if (strchr("abc", argument))
        add_operand(list, &problem->operands[argument - 'a']);
    else
        add_flag(list, problem, argument);
}

/* On x86-64 and AArch64, floating-point arguments have registers of their own, every other takes a
 * word, and spare ones are harmless. So one prototype for each precision serves all routines. */
#define WORDS(w)                                                                                   \
    (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5], (w)[6], (w)[7], (w)[8], (w)[9], (w)[10],       \
        (w)[11], (w)[12], (w)[13]
#define SEVEN_WORDS intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t
typedef void single_routine(float, float, SEVEN_WORDS, SEVEN_WORDS);
typedef void double_routine(double, double, SEVEN_WORDS, SEVEN_WORDS);

void problem_call(const struct problem *problem)
{
    const struct routine *routine = problem->routine;
    struct argument_list list = {.cblas = problem->interface >= CBLAS_COLUMNS};
    void (*function)(void) = (list.cblas ? routine->cblas : routine->fortran)[problem->type];

    /* Column-major is 102 and row-major 101; INTERFACE_COUNT gives a layout that does not exist. */
    if (list.cblas)
        add_int(&list, 102 - (int)(problem->interface - CBLAS_COLUMNS));
    for (const char *argument = routine->arguments; *argument; argument++)
        add_argument(&list, problem, *argument);
    if (type_real(problem->type) == TYPE_S)
        ((single_routine *)function)((float)list.reals[0], (float)list.reals[1], WORDS(list.words));
    else
        ((double_routine *)function)(list.reals[0], list.reals[1], WORDS(list.words));
}
