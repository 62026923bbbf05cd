/* Each invalid argument of each routine draws one report, from the program's own xerbla, and
 * changes nothing. The reports go to stdout, to be compared with a run without the preload. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "support/problem.h"

static int reports;
static bool with_gemmt;

void xerbla_(const char *name, const int *info)
{
    printf("xerbla %.6s %d\n", name, *info);
    reports++;
}

static void expect_report(const struct problem *problem)
{
    const struct buffer *output = problem->operands[OPERAND_C].buffer;
    uint64_t before = buffer_fingerprint(output);

    reports = 0;
    problem_call(problem);
    assert_int_equal(reports, 1);
    assert_int_equal(buffer_fingerprint(output), before);
}

static void spoil(struct problem *problem, char argument)
{
    static const char flags[] = "SUTVD";

    if (strchr(flags, argument))
        problem->flags[strchr(flags, argument) - flags] = 'X';
    else if (strchr("abc", argument))
        problem->operands[argument - 'a'].ld = problem->operands[argument - 'a'].rows - 1;
    else
        *(argument == 'm' ? &problem->m : argument == 'n' ? &problem->n : &problem->k) = -1;
}

static void spoil_each(struct problem valid)
{
    struct problem problem;

    problem_lay_out(&valid);
    for (const char *argument = valid.routine->arguments; *argument; argument++) {
        if (strchr("xy", *argument))
            continue;
        problem = valid;
        spoil(&problem, *argument);
        expect_report(&problem);
    }
    problem = valid;
    problem.interface = INTERFACE_COUNT;
    expect_report(&problem);

    /* A complex rank update takes only one of the two transposes. */
    if (strlen(problem_flag_values(&valid, TRANSA)) == 2) {
        problem = valid;
        problem.flags[TRANSA] = valid.routine->hermitian ? 'T' : 'C';
        expect_report(&problem);
    }
    problem_release(&valid);
}

static void invalid_arguments(void **state)
{
    struct problem problem = {.flags = "LUNNN", .m = 7, .n = 9, .k = 11, .alpha = 1, .beta = 2};

    (void)state;
    for (int i = 0; i < problem_routine_count; i++) {
        problem.routine = &problem_routines[i];
        /* The tests' own gemmt checks no argument. */
        if (!with_gemmt && strstr(problem.routine->name, "gemmt"))
            continue;
        for (int variant = 0; variant < TYPE_COUNT * INTERFACE_COUNT; variant++) {
            problem.type = variant % TYPE_COUNT;
            problem.interface = variant / TYPE_COUNT;
            if (problem.routine->fortran[problem.type])
                spoil_each(problem);
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(invalid_arguments)};

    with_gemmt = argc > 1 && strcmp(argv[1], "with gemmt") == 0;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
