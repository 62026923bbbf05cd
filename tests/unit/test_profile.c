#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

#include "config/file.h"
#include "model/profile.h"

#define assert_close(a, b) assert_true(fabs((a) / (b)-1) < 1e-9)

static const struct cpu_library avx512 = {.vector_bytes = 64, .has_fma = true},
                                avx2 = {.vector_bytes = 32, .has_fma = true}, reference = {0};
static const struct cpu_library openblas = {
    .vector_bytes = 64, .has_fma = true, .is_openblas = true};
static const struct phase lu = {PHASE_LU, 72e6, 600, 600, 600};
static const struct cuda_card hopper = {.name = "Stand-in",
                                        .major = 9,
                                        .multiprocessors = 132,
                                        .clock_khz = 1980000,
                                        .fp32_per_fp64 = 2,
                                        .pci_bus = 1};

static struct machine machine = {.key = "Example-CPU-16cpus-0x2330-0x2684", .card_models = 2};
static struct profile fixture;
static char *fixture_text;

static int load_format(int format)
{
    const char *cause;

    snprintf(machine.path, sizeof machine.path, "%.*s/../fixtures/profile/format%d.profile",
             (int)(strrchr(__FILE__, '/') - __FILE__), __FILE__, format);
    free(fixture_text);
    fixture_text = file_read(machine.path, &cause);
    return !fixture_text || profile_load(&machine, &fixture);
}

static int load_fixture(void **state)
{
    (void)state;
    return load_format(PROFILE_FORMAT);
}

static const char *parse(const char *text, size_t bytes, struct profile *profile)
{
    char *copy = strndup(text, bytes);

    assert_non_null(copy);

    const char *cause = profile_parse(copy, profile);
    free(copy);
    return cause;
}

static const char *reread(const struct profile *profile, struct profile *again)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&text, &bytes);

    profile_print(profile, out);
    fclose(out);

    const char *cause = parse(text, bytes, again);
    free(text);
    return cause;
}

static void assert_opens_and_is_written_back_the_same(int format)
{
    static struct profile again;

    assert_false(load_format(format));
    assert_close(profile_cuda_start_s(&fixture), 0.4);
    assert_close(profile_solver_start_s(&fixture), 0.25);
    assert_close(fixture.all_flops[TYPE_Z], 1e12);
    assert_int_equal(fixture.card_count, 2);
    assert_string_equal(fixture.cards[1].name, "Gaming-Card-9.0");
    assert_close(fixture.cards[1].call_s, 70e-6);
    assert_null(reread(&fixture, &again));
    assert_memory_equal(&again, &fixture, sizeof again);
}

static double time_phase(const struct profile *profile, const struct cpu_library *library,
                         int threads, struct phase phase)
{
    return profile_cpu_s(profile, library, threads,
                         &(struct cost){TYPE_D, .phase_count = 1, .phases = {phase}});
}

static double slowdown(const struct cpu_library *library, int threads, struct phase phase)
{
    struct cpu_rates cpu = profile_cpu_rates(&fixture, library, threads);

    return time_phase(&fixture, library, threads, phase) / model_cpu_phase_s(&cpu, TYPE_D, &phase);
}

static void format_1_opens_whole_and_leaves_phases_to_the_model(void **state)
{
    (void)state;
    assert_opens_and_is_written_back_the_same(1);
    assert_close(profile_cpu_rates(&fixture, &openblas, 16).core_flops[TYPE_D], 60e9);
    assert_close(slowdown(&openblas, 16, lu), 1);
    assert_close(slowdown(&avx512, 16, lu), 1);
}

static void format_2_opens_and_gives_back_the_times_of_its_phases(void **state)
{
    const struct phase solve = {PHASE_SOLVE, 2e8, 500, 400, 1000};

    (void)state;
    assert_opens_and_is_written_back_the_same(2);
    assert_close(time_phase(&fixture, &openblas, 1, lu), 9e-3);
    assert_close(time_phase(&fixture, &openblas, 16, lu), 2e-3);
    assert_close(time_phase(&fixture, &openblas, 16, solve), 1.5e-3);
}

static void format_3_adds_the_rate_of_the_emulation(void **state)
{
    struct cuda_card gaming = hopper;

    (void)state;
    strcpy(gaming.name, "Gaming Card 9.0");
    assert_opens_and_is_written_back_the_same(3);
    assert_close(profile_gpu_rates(&fixture, &gaming, 0, 16).emulated_flops,
                 8 * fixture.cards[1].flops[TYPE_D]);
    assert_close(profile_best_rates(&fixture, TYPE_D, 16).emulated_flops, 56e12);

    assert_false(load_format(2));
    assert_close(profile_gpu_rates(&fixture, &gaming, 0, 16).emulated_flops,
                 model_gpu_rates(&gaming, 0, 16).emulated_flops);
    assert_true(profile_best_rates(&fixture, TYPE_D, 16).emulated_flops == 0);
}

static void a_timed_phase_scales_its_own_kind_on_its_own_library(void **state)
{
    double on_all = slowdown(&openblas, 16, lu);

    (void)state;
    assert_close(slowdown(&openblas, 16, (struct phase){PHASE_LU, 1e7, 2000, 100, 100}), on_all);
    assert_close(slowdown(&openblas, 2, lu), on_all);
    assert_close(slowdown(&openblas, 64, lu), on_all);
    assert_close(slowdown(&openblas, 16, (struct phase){PHASE_QR, 1e7, 2000, 100, 100}), 1);
    assert_close(slowdown(&avx512, 16, lu), 1);
    fixture.vector_bytes = 32;
    assert_close(slowdown(&openblas, 16, lu), 1);
}

static void whatever_was_measured_can_be_read(void **state)
{
    static struct profile again;
    struct cuda_card odd = {.name = " \"A#B\"\n= \xff", .pci_domain = 0x10000, .pci_bus = 0xc1};

    (void)state;
    fixture.cards[0] = profile_card_for(&odd);
    fixture.cards[0].flops[TYPE_S] = INFINITY;
    fixture.cards[0].flops[TYPE_D] = NAN;
    assert_null(reread(&fixture, &again));
    assert_string_equal(again.cards[0].name, "A-B");
    assert_string_equal(again.cards[0].address, "10000:c1:00");
}

static void a_file_cut_short_anywhere_is_refused(void **state)
{
    static struct profile profile;

    (void)state;
    for (size_t bytes = 0; bytes < strlen(fixture_text) - 1; bytes++)
        assert_non_null(parse(fixture_text, bytes, &profile));
}

static void assert_usable(const struct profile *profile)
{
    for (enum type type = 0; type < TYPE_COUNT; type++) {
        struct cpu_rates cpu = profile_cpu_rates(profile, &avx2, 3);
        struct gpu_rates gpu = profile_best_rates(profile, type, 3);
        const double rates[] = {cpu.core_flops[type],
                                cpu.core_bytes_s,
                                cpu.all_bytes_s,
                                gpu.flops[type],
                                gpu.memory_bytes_s,
                                gpu.link_bytes_s,
                                time_phase(profile, &openblas, 3, lu)};

        for (int i = 0; i < COUNT_OF(rates); i++)
            assert_true(isfinite(rates[i]) && rates[i] > 0);
    }
}

static void a_mangled_file_is_refused_or_usable(void **state)
{
    static const char *const scraps[] = {"0",    "9",   "99999999999999999999", "-",    "\n", "\"",
                                         "#",    "nan", "cards = 33\n",         "1e9",  ",",  "",
                                         "\xff", "=",   "card = x\n",           "end\n"};
    static struct profile profile;
    unsigned seed = 1;
    int accepted = 0, rounds = 20000;

    (void)state;
    for (int round = 0; round < rounds; round++) {
        char text[4096];

        snprintf(text, sizeof text, "%s", fixture_text);
        for (int edits = 1 + rand_r(&seed) % 3; edits > 0; edits--) {
            const char *scrap = scraps[rand_r(&seed) % COUNT_OF(scraps)];
            char *at = text + rand_r(&seed) % (strlen(text) + 1);
            char *rest = at + strnlen(at, (size_t)(rand_r(&seed) % 14));

            memmove(at + strlen(scrap), rest, strlen(rest) + 1);
            for (; *scrap; scrap++)
                *at++ = *scrap;
        }
        if (!parse(text, sizeof text, &profile)) {
            assert_usable(&profile);
            accepted++;
        }
    }
    assert_in_range(accepted, 100, rounds / 2);
}

static void cpu_rates_follow_the_threads(void **state)
{
    (void)state;
    assert_close(profile_cpu_rates(&fixture, &avx512, 1).core_flops[TYPE_D], 80e9);
    assert_close(profile_cpu_rates(&fixture, &avx512, 8).core_flops[TYPE_D], 80e9);
    assert_close(profile_cpu_rates(&fixture, &avx512, 15).core_flops[TYPE_D], 64e9);
    assert_close(profile_cpu_rates(&fixture, &avx512, 16).core_flops[TYPE_D], 60e9);
    assert_close(profile_cpu_rates(&fixture, &avx512, 32).core_flops[TYPE_D], 60e9);
}

static void cpu_rates_carry_over_by_ratio_but_not_to_the_reference(void **state)
{
    double modelled = model_cpu_rates(&avx2, 16).core_flops[TYPE_D];
    double ratio = modelled / model_cpu_rates(&avx512, 16).core_flops[TYPE_D];
    struct cpu_rates slow = profile_cpu_rates(&fixture, &reference, 16);

    (void)state;
    assert_close(profile_cpu_rates(&fixture, &avx2, 16).core_flops[TYPE_D], 60e9 * ratio);
    assert_close(slow.core_flops[TYPE_D], model_cpu_rates(&reference, 16).core_flops[TYPE_D]);
    assert_close(slow.core_bytes_s, 12e9);

    fixture.blas_threads = 0;
    assert_close(profile_cpu_rates(&fixture, &avx2, 16).core_flops[TYPE_D], modelled);
    fixture.blas_threads = 1;
    fixture.vector_bytes = 0;
    assert_close(profile_cpu_rates(&fixture, &avx2, 16).core_flops[TYPE_D], modelled);
    assert_close(profile_cpu_rates(&fixture, &reference, 16).core_flops[TYPE_D], 960e9);
}

static void a_card_is_found_by_name_and_then_by_address(void **state)
{
    struct cuda_card card = hopper;

    (void)state;
    strcpy(fixture.cards[1].name, "Stand-in");
    assert_close(profile_gpu_rates(&fixture, &card, 0, 16).link_bytes_s, 44e9);
    card.pci_bus = 2;
    assert_close(profile_gpu_rates(&fixture, &card, 0, 16).link_bytes_s, 12e9);
    card.pci_bus = 3;
    assert_close(profile_gpu_rates(&fixture, &card, 0, 16).link_bytes_s, 44e9);
    strcpy(card.name, "Another");
    assert_close(profile_gpu_rates(&fixture, &card, 0, 16).flops[TYPE_D],
                 model_gpu_rates(&card, 0, 16).flops[TYPE_D]);
}

static void fewer_copy_threads_slow_only_a_link_that_they_cannot_fill(void **state)
{
    (void)state;
    assert_true(profile_gpu_rates(&fixture, &hopper, 0, 2).link_bytes_s < 22e9);
    fixture.cards[0].link_bytes_s = 6e9;
    assert_close(profile_gpu_rates(&fixture, &hopper, 0, 8).link_bytes_s, 6e9);
}

static void before_cuda_starts_the_best_card_counts(void **state)
{
    struct machine larger = machine;

    (void)state;
    assert_close(profile_best_rates(&fixture, TYPE_S, 16).flops[TYPE_S], 64e12);
    assert_close(profile_best_rates(&fixture, TYPE_D, 16).flops[TYPE_D], 56e12);

    larger.card_models = 3;
    assert_null(profile_load(&larger, &fixture));
    assert_close(profile_best_rates(&fixture, TYPE_S, 16).flops[TYPE_S],
                 model_gpu_rates(NULL, 0, 16).flops[TYPE_S]);
}

#define TEST(name) cmocka_unit_test_setup(name, load_fixture)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(format_1_opens_whole_and_leaves_phases_to_the_model),
        TEST(format_2_opens_and_gives_back_the_times_of_its_phases),
        TEST(format_3_adds_the_rate_of_the_emulation),
        TEST(a_timed_phase_scales_its_own_kind_on_its_own_library),
        TEST(whatever_was_measured_can_be_read),
        TEST(a_file_cut_short_anywhere_is_refused),
        TEST(a_mangled_file_is_refused_or_usable),
        TEST(cpu_rates_follow_the_threads),
        TEST(cpu_rates_carry_over_by_ratio_but_not_to_the_reference),
        TEST(a_card_is_found_by_name_and_then_by_address),
        TEST(fewer_copy_threads_slow_only_a_link_that_they_cannot_fill),
        TEST(before_cuda_starts_the_best_card_counts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
