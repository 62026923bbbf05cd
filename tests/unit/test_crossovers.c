/* Where the policy turns to the GPU on three untuned machines, once CUDA runs. A change to the
 * model that moves a size by over a tenth must be meant. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/names.h"
#include "cli/example.h"
#include "dispatch/policy.h"

enum { NEVER = 0, LARGEST = 8192 };

static const struct simulated {
    const char *name;
    int cores, vector_bytes;
    struct cuda_card card;
    double pcie_bytes_s;
} machines[] = {
    {"H100",
     16,
     64,
     {.major = 9, .multiprocessors = 132, .clock_khz = 1980000, .fp32_per_fp64 = 2},
     63e9},
    {"GeForce RTX 3080 on PCIe 3",
     8,
     32,
     {.major = 8, .minor = 6, .multiprocessors = 68, .clock_khz = 1710000, .fp32_per_fp64 = 64},
     15.7e9},
    {"laptop with a GeForce GTX 1650 on 4 schedules",
     4,
     32,
     {.major = 7, .minor = 5, .multiprocessors = 14, .clock_khz = 1515000, .fp32_per_fp64 = 32},
     3.9e9},
};

static const struct {
    enum routine_id routine;
    enum type type;
    int64_t sizes[COUNT_OF(machines)];
} pinned[] = {
    {ROUTINE_GEMM, TYPE_S, {438, 424, 672}},      {ROUTINE_GEMM, TYPE_D, {397, 397, NEVER}},
    {ROUTINE_GEMM, TYPE_Z, {170, 158, NEVER}},    {ROUTINE_SYRK, TYPE_D, {304, 266, NEVER}},
    {ROUTINE_TRSM, TYPE_S, {843, 629, 843}},      {ROUTINE_GETRF, TYPE_S, {336, 294, 3578}},
    {ROUTINE_GETRF, TYPE_D, {275, NEVER, NEVER}}, {ROUTINE_GETRS, TYPE_D, {552, 1610, NEVER}},
    {ROUTINE_POTRF, TYPE_D, {284, 257, NEVER}},   {ROUTINE_GEQRF, TYPE_D, {195, 182, NEVER}},
    {ROUTINE_SYEVD, TYPE_S, {216, 209, 248}},     {ROUTINE_SYEVD, TYPE_D, {182, 182, NEVER}},
    {ROUTINE_GESDD, TYPE_D, {224, NEVER, NEVER}}, {ROUTINE_GEEV, TYPE_D, {371, 468, NEVER}},
};

static const struct simulated *machine;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
int __wrap_host_core_share(void)
{
    return machine->cores;
}

static bool gains(const struct signature *signature, int64_t n)
{
    struct cpu_library openblas = {__wrap_host_core_share, machine->vector_bytes, .has_fma = true,
                                   .is_openblas = true};
    struct gpu_rates gpu = model_gpu_rates(&machine->card, machine->pcie_bytes_s, machine->cores);
    struct example example;
    struct outcome outcome = {0};

    assert_int_equal(
        example_describe(&example, signature, &(struct example_options){.n = n}, sizeof n),
        STATUS_OK);
    policy_decide(&example.call, &openblas, (struct readiness){.rates = &gpu, .started = true},
                  &outcome);
    return outcome.status != STATUS_SMALL && outcome.status != STATUS_SLOWER;
}

static int64_t crossover(const struct signature *signature)
{
    int64_t least = NEVER;

    for (int64_t n = LARGEST; gains(signature, n); n -= 1 + n / 32)
        least = n;
    return least;
}

static void the_crossovers_are_where_they_were(void **state)
{
    int moved = 0;

    (void)state;
    for (int i = 0; i < COUNT_OF(pinned); i++) {
        for (machine = machines; machine < machines + COUNT_OF(machines); machine++) {
            int64_t found = crossover(example_signature(pinned[i].routine, pinned[i].type));
            int64_t expected = pinned[i].sizes[machine - machines];

            if (10 * found < 9 * expected || 10 * found > 11 * expected) {
                print_error("%s: %c%s from %d, not %d\n", machine->name,
                            type_letter(pinned[i].type), routine_name(pinned[i].routine),
                            (int)found, (int)expected);
                moved++;
            }
        }
    }
    assert_int_equal(moved, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_crossovers_are_where_they_were)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
