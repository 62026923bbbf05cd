#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "model/model.h"

static const struct gpu_rates card = {.flops = {50e12, 50e12, 50e12, 50e12},
                                      .memory_bytes_s = 2e12,
                                      .link_bytes_s = 40e9,
                                      .call_s = 50e-6};

static struct cost square(enum phase_kind kind, enum type type, int64_t n)
{
    struct cost cost = {.type = type, .bytes_down = (double)(n * n * type_bytes(type))};

    cost.bytes_up = 2 * cost.bytes_down;
    cost_add_square(&cost, kind, 1, n);
    return cost;
}

static void a_slower_link_changes_only_the_copies(void **state)
{
    struct gpu_rates slow = card;

    (void)state;
    slow.link_bytes_s = 3e9;
    for (enum phase_kind kind = 0; kind < PHASE_COUNT; kind++) {
        for (int64_t n = 16; n <= 16384; n *= 4) {
            struct cost cost = square(kind, TYPE_D, n);
            double more_s = (cost.bytes_up + cost.bytes_down) * (1 / 3e9 - 1 / 40e9);
            double job_s = model_gpu_s(&slow, &cost, false) - model_gpu_s(&card, &cost, false);
            double plan_s = model_gpu_s(&slow, &cost, true) - model_gpu_s(&card, &cost, true);

            assert_true(fabs(job_s / more_s - 1) < 1e-6);
            assert_true(plan_s >= 0 && plan_s < more_s * (1 + 1e-6));
        }
    }
}

/* A kind that is left out of the CPU's table would take no time. Only the card has PHASE_GRAM. */
static void every_kind_takes_longer_on_a_larger_matrix_and_no_less_than_gemm(void **state)
{
    const struct cpu_library openblas = {.vector_bytes = 64, .has_fma = true, .is_openblas = true};

    (void)state;
    for (int threads = 1; threads <= 256; threads *= 4) {
        struct cpu_rates cpu = model_cpu_rates(&openblas, threads);

        for (enum phase_kind kind = 0; kind < PHASE_COUNT; kind++) {
            double before_s = 0;

            for (int64_t n = 1; kind != PHASE_GRAM && n <= 65536; n *= 2) {
                struct cost cost = square(kind, TYPE_Z, n);
                double seconds = model_cpu_phase_s(&cpu, TYPE_Z, cost.phases);

                assert_true(isfinite(seconds) && seconds > before_s);
                assert_true(seconds >= cost.flops / (threads * cpu.core_flops[TYPE_Z]));
                before_s = seconds;
            }
        }
    }
}

static void phases_beyond_the_last_place_still_count(void **state)
{
    struct cost cost = {.type = TYPE_C};
    const int places = COUNT_OF(cost.phases);

    (void)state;
    cost_add_square(&cost, PHASE_QR, 0, 10);
    assert_int_equal(cost.phase_count, 0);
    for (int i = 0; i < places + 3; i++)
        cost_add_square(&cost, PHASE_LU, 1, 10);
    assert_int_equal(cost.phase_count, places);
    assert_int_equal(cost.phases[places - 1].fmas, 4000);
    assert_int_equal(cost.flops, 8000 * (places + 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slower_link_changes_only_the_copies),
        cmocka_unit_test(every_kind_takes_longer_on_a_larger_matrix_and_no_less_than_gemm),
        cmocka_unit_test(phases_beyond_the_last_place_still_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
