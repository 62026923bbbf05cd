/* Routes and estimated gains on two GeForce cards. They are simulated from published rates, and no
 * such card was measured. It prints the table of docs/accuracy.md. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "base/names.h"
#include "cli/example.h"
#include "dispatch/policy.h"
#include "model/cards.h"

enum { CORES = 8 };

static const char *const cards[] = {"GeForce RTX 3060", "GeForce RTX 4090"};

static const struct row {
    enum routine_id routine;
    enum type type;
    int n;
} rows[] = {
    {ROUTINE_GEMM, TYPE_D, 512},  {ROUTINE_GEMM, TYPE_D, 2048}, {ROUTINE_GEMM, TYPE_D, 8192},
    {ROUTINE_GEMM, TYPE_Z, 4096}, {ROUTINE_SYRK, TYPE_D, 8192}, {ROUTINE_TRSM, TYPE_D, 8192},
    {ROUTINE_GEMM, TYPE_S, 8192},
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
int __wrap_host_core_share(void)
{
    return CORES;
}

static struct outcome decide(struct row row, const char *name, bool emulates)
{
    struct cpu_library openblas = {__wrap_host_core_share, 32, .has_fma = true,
                                   .is_openblas = true};
    struct example example;
    struct outcome outcome = {0};
    int card = 0;

    while (card < NAMED_CARDS - 1 && strcmp(named_card_name(card), name) != 0)
        card++;
    assert_string_equal(named_card_name(card), name);

    struct gpu_rates gpu = named_card_rates(card, CORES);
    gpu.emulated_flops *= emulates;
    assert_int_equal(example_describe(&example, example_signature(row.routine, row.type),
                                      &(struct example_options){.n = row.n}, sizeof(int64_t)),
                     STATUS_OK);
    policy_decide(&example.call, &openblas, (struct readiness){.rates = &gpu, .started = true},
                  &outcome);
    return outcome;
}

static double print_gain(struct outcome outcome)
{
    double gain = outcome.status == STATUS_OK ? outcome.cpu_estimate_s / outcome.gpu_estimate_s : 1;

    if (outcome.status == STATUS_OK)
        printf(" %.1fx |", gain);
    else
        printf(" CPU |");
    return gain;
}

static void large_double_products_gain_by_the_emulation_and_nothing_loses(void **state)
{
    (void)state;
    printf("| simulated call | CPU, ms |");
    for (int card = 0; card < COUNT_OF(cards); card++)
        printf(" %s, native | with INT8 |", cards[card]);
    printf("\n|---|---|---|---|---|---|\n");
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        printf("| `%c%s`, n = %d | %.0f |", type_letter(row->type), routine_name(row->routine),
               row->n, 1e3 * decide(*row, cards[0], false).cpu_estimate_s);
        for (int card = 0; card < COUNT_OF(cards); card++) {
            double native = print_gain(decide(*row, cards[card], false));
            double emulated = print_gain(decide(*row, cards[card], true));

            assert_true(emulated >= native);
            assert_true(row->type == TYPE_S ? emulated == native
                                            : row->n < 4096 || emulated > 1.5 * native);
        }
        printf("\n");
    }
}

static void a_card_with_fast_fp64_is_estimated_as_without_it(void **state)
{
    (void)state;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        assert_true(decide(*row, "H100 SXM", true).gpu_estimate_s ==
                    decide(*row, "H100 SXM", false).gpu_estimate_s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_double_products_gain_by_the_emulation_and_nothing_loses),
        cmocka_unit_test(a_card_with_fast_fp64_is_estimated_as_without_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
