/* Seeded properties of every Level 3 routine.
 *
 *     level3 TEST TYPES CASES MAX_SIZE SEED [GPUS]
 *
 * runs CASES problems of each routine in each of TYPES ("sdcz"); with 0, one for every combination
 * of flags and interface. The last line gives the number of calls and a digest of their results. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arith.h"
#include "support/draw.h"
#include "support/problem.h"

static const char *types;
static int cases, max_size, gpus, calls;
static uint64_t digest;

/* Favours the sizes where blocking goes wrong: tiny ones, and those next to a round number. */
static int draw_size(void)
{
    int size = draw_int(1, max_size), kind = draw_int(0, 7);

    if (kind == 0)
        return draw_int(1, 3);
    return kind <= 2 ? (int)clamp_int(round_up(size, 16) + draw_int(-1, 1), 1, max_size) : size;
}

/* Never zero, and exact in single precision. */
static double complex draw_scalar(bool real)
{
    double re = draw_int(1, 128) / 64.0, im = real ? 0 : draw_int(1, 128) / 64.0;
    double complex values[] = {1, -1, real ? re : im * I, 1 + im * I, re - im * I, im * I - re};

    return values[draw_int(0, COUNT_OF(values) - 1)];
}

/* Sets the interface and the flags from the digits of `variant`; returns how many there are. */
static int set_variant(struct problem *problem, int variant)
{
    int count = INTERFACE_COUNT;

    problem->interface = variant % count;
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        const char *values = problem_flag_values(problem, flag);

        problem->flags[flag] = values[variant / count % strlen(values)];
        count *= (int)strlen(values);
    }
    return count;
}

static void run_routine(struct problem problem, void (*adjust)(struct problem *))
{
    const struct routine *routine = problem.routine;
    bool real = !type_is_complex(problem.type);
    int variants = set_variant(&problem, 0);

    for (int i = 0; i < (cases ? cases : variants); i++) {
        set_variant(&problem, cases ? draw_int(0, variants - 1) : i);
        problem.m = draw_size();
        problem.n = draw_size();
        problem.k = draw_size();
        problem.alpha = draw_scalar(real || (routine->hermitian && routine->form == FORM_RANK_K));
        problem.beta = draw_scalar(real || (routine->hermitian && routine->form != FORM_SYMMETRIC));
        if (draw_int(0, 2) == 0)
            problem.beta = 0;
        adjust(&problem);
        calls++;
        assert_true(problem_run(problem, &digest));
    }
}

static void run_all(void **state)
{
    for (int i = 0; i < problem_routine_count; i++) {
        for (enum type type = 0; type < TYPE_COUNT; type++) {
            if (problem_routines[i].fortran[type] && strchr(types, type_letter(type)))
                run_routine((struct problem){.routine = &problem_routines[i], .type = type},
                            *state);
        }
    }
}

static void apart(struct problem *problem)
{
    problem->layout = LAYOUT_APART;
}

static void aliased(struct problem *problem)
{
    problem->layout = draw_int(0, 1) ? LAYOUT_SHARED : LAYOUT_BLOCKS;
    if (draw_int(0, 1))
        problem->n = problem->m;
    if (draw_int(0, 1))
        problem->k = problem->m;
}

static void fenced(struct problem *problem)
{
    problem->layout = LAYOUT_FENCED;
}

static void set_min_size(struct problem *problem, int size)
{
    problem->m = (int)max_int(problem->m, size);
    problem->n = (int)max_int(problem->n, size);
    problem->k = (int)max_int(problem->k, size);
}

static void far_apart(struct problem *problem)
{
    problem->layout = LAYOUT_FAR_APART;
    set_min_size(problem, 3);
}

/* Nothing to multiply: alpha is zero and the inputs are NaN, or a size is zero. */
static void degenerate(struct problem *problem)
{
    int kind = draw_int(0, 5);

    problem->beta = draw_int(0, 2);
    if (kind == 0)
        problem->n = 0;
    else if (kind == 1 && problem_takes(problem, 'm'))
        problem->m = 0;
    else if (kind <= 3 && problem_takes(problem, 'k'))
        problem->k = 0;
    else
        problem->alpha = 0;
    /* OpenBLAS's AVX-512 kernels for products up to 100^3 read the inputs whatever alpha is. */
    if (problem->alpha == 0 && problem_takes(problem, 'm') && problem_takes(problem, 'k'))
        set_min_size(problem, 101);
}

/* At least one operand that the routine takes lies in a GPU's memory. */
static void on_device(struct problem *problem)
{
    int subset = 0;

    while (!(subset & (problem_takes(problem, 'b') ? 7 : 5)))
        subset = draw_int(1, 7);
    for (int i = 0; i < OPERAND_COUNT; i++)
        problem->on_device[i] = subset >> i & 1 ? draw_int(1, gpus) : 0;
}

static void aliased_on_device(struct problem *problem)
{
    aliased(problem);
    problem->on_device[OPERAND_A] = draw_int(1, gpus);
    problem->on_device[OPERAND_C] = draw_int(0, gpus);
}

static void degenerate_on_device(struct problem *problem)
{
    degenerate(problem);
    on_device(problem);
}

#define PROPERTY(adjust)                                                                           \
    {                                                                                              \
        .name = #adjust, .test_func = run_all, .initial_state = (adjust)                           \
    }

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        PROPERTY(apart),
        PROPERTY(aliased),
        PROPERTY(fenced),
        PROPERTY(far_apart),
        PROPERTY(degenerate),
        PROPERTY(on_device),
        PROPERTY(aliased_on_device),
        PROPERTY(degenerate_on_device),
    };

    if (argc < 6) {
        fprintf(stderr, "usage: %s TEST TYPES CASES MAX_SIZE SEED [GPUS]\n", argv[0]);
        return 2;
    }
    cmocka_set_test_filter(argv[1]);
    types = argv[2];
    cases = atoi(argv[3]);
    max_size = atoi(argv[4]);
    draw_seed(atoi(argv[5]));
    gpus = argc > 6 ? atoi(argv[6]) : 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    printf("%d %016lx\n", calls, digest);
    return failures != 0 || calls == 0;
}
