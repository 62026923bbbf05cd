/* What tune found: the rates, and the sizes at which the policy turns to the GPU with them. */
#include <dlfcn.h>
#include <inttypes.h>

#include "abi/provider.h"
#include "base/names.h"
#include "cli/example.h"
#include "cli/tune.h"
#include "dispatch/policy.h"
#include "dispatch/startup.h"
#include "schemes/choice.h"

enum { LARGEST = 16384, STRIDE = 8 };

/* The two sides, as the policy sees them in one type. */
struct sides {
    struct cpu_library cpu;
    struct gpu_rates gpu;
    bool started, has_solver;
};

static int blas_threads;

static int count_blas_threads(void)
{
    return blas_threads;
}

/* Decides on a call whose sizes are all n, with the usual options. */
static enum status decide(const struct signature *signature, const struct sides *sides, int64_t n)
{
    struct readiness readiness = {.rates = &sides->gpu, .started = sides->started};
    struct example example;
    struct outcome outcome = {
        .status =
            example_describe(&example, signature, &(struct example_options){.n = n}, sizeof n)};

    if (example.call.solver.op != SOLVER_NONE && !sides->has_solver)
        return STATUS_NO_GPU;
    if (outcome.status == STATUS_OK)
        policy_decide(&example.call, &sides->cpu, readiness, &outcome);
    if (outcome.status == STATUS_OK)
        startup_judge(&example.call, readiness, &(struct contention){.library = &sides->cpu},
                      &outcome);
    return outcome.status;
}

/* The size from which the GPU wins at every larger one, or a word that says why there is none. */
static void print_crossover(const struct signature *signature, const struct sides *sides)
{
    enum status status = decide(signature, sides, LARGEST);
    int64_t n = LARGEST;

    for (int64_t stride = LARGEST / 32; stride >= STRIDE; stride /= 2) {
        while (status == STATUS_OK && n > stride &&
               decide(signature, sides, n - stride) == STATUS_OK)
            n -= stride;
    }
    if (status == STATUS_OK)
        printf(" %8" PRId64, n);
    else
        printf(" %8s", status == STATUS_SLOWER ? "never" : status_key(status));
}

static void print_routine(enum routine_id routine, const char *label, const struct sides *sides)
{
    printf("%-24s", label);
    for (enum type type = 0; type < TYPE_COUNT; type++) {
        if (example_signature(routine, type))
            print_crossover(example_signature(routine, type), &sides[type]);
        else
            printf(" %8s", "-");
    }
    printf("\n");
}

static void print_heading(const char *label)
{
    printf("%-24s %8c %8c %8c %8c", label, 's', 'd', 'c', 'z');
}

static void print_rates(const char *label, const double *flops, double bytes_s)
{
    printf("%-24s", label);
    for (enum type type = 0; type < TYPE_COUNT; type++)
        printf(" %8.1f", flops[type] / 1e9);
    printf(" %12.1f\n", bytes_s / 1e9);
}

static void print_trial(const struct scheme *scheme, const struct trial *trial)
{
    printf("  %s: ", scheme->name);
    if (trial->speedup == 0)
        printf("not available\n");
    else if (trial->is_disturbed)
        printf("not timed, since the card is busy or a CUBLAS_EMULATE variable is set\n");
    else
        printf("%.2f times the speed of native %cgemm, self-test %s, so it is %s\n", trial->speedup,
               type_letter(scheme->precision), trial->is_accurate ? "passed" : "failed",
               trial_gain(trial) >= SCHEME_WORTH_IT ? "used" : "not used");
}

static void print_machine(const struct tuning *tuning)
{
    const struct profile *profile = &tuning->profile;
    char label[32];

    if (profile->blas_threads > 0)
        printf("CPU BLAS: %s\n", tuning->blas_path);
    else
        printf("CPU BLAS: none was found, so its rates stay estimates; name one with --cpu-blas\n");
    for (int i = 0; i < profile->card_count && i < tuning->card_count; i++) {
        const struct profile_card *card = &profile->cards[i];

        printf("card %s: %s, link %.1f GB/s on %.0f copy threads, smallest call %.0f us\n",
               card->address, tuning->cards[i].name, card->link_bytes_s / 1e9, card->copy_threads,
               card->call_s * 1e6);
        for (enum type type = TYPE_S; type <= TYPE_D; type++)
            print_trial(scheme_for(type), &tuning->trials[i][type]);
    }
    printf("start-up: CUDA %.2f s, ", profile->cuda_start_s);
    if (tuning->has_solver)
        printf("cuSOLVER %.2f s more\n\n", profile->solver_start_s);
    else
        printf("and cuSOLVER does not work; see `liftblas doctor`\n\n");

    print_heading("gemm, GFLOP/s");
    printf(" %12s\n", "memory, GB/s");
    if (profile->blas_threads > 0) {
        print_rates("CPU, one core", profile->core_flops, profile->core_bytes_s);
        snprintf(label, sizeof label, "CPU, all (%.0f)", profile->blas_threads);
        print_rates(label, profile->all_flops, profile->all_bytes_s);
    }
    for (int i = 0; i < tuning->card_count; i++) {
        snprintf(label, sizeof label, "card %s", profile->cards[i].address);
        print_rates(label, profile->cards[i].flops, profile->cards[i].memory_bytes_s);
    }
}

static void print_matrix_vector(const struct profile *profile, const struct gpu_rates *gpu)
{
    const double bytes = (double)LARGEST * LARGEST * sizeof(double);

    printf(
        "\nMatrix-vector products go to a card only if their matrix is kept there, since sending\n"
        "it reads it too. For dgemv at n = %d, the CPU's cores read the matrix in\n"
        "%.0f ms (%.1f GB/s), and the link alone takes %.0f ms (%.1f GB/s).\n",
        LARGEST, 1e3 * bytes / profile->all_bytes_s, profile->all_bytes_s / 1e9,
        1e3 * bytes / gpu->link_bytes_s, gpu->link_bytes_s / 1e9);
}

static struct sides sides_for(const struct tuning *tuning, enum type type)
{
    const struct profile *profile = &tuning->profile;
    struct sides sides = {profile_library(profile), .started = true,
                          .has_solver = tuning->has_solver};

    sides.cpu.count_threads = count_blas_threads;
    blas_threads = (int)profile->blas_threads;
    if (blas_threads == 0) /* what a library that says nothing of itself is taken for */
        sides.cpu = provider_describe(dlopen(NULL, RTLD_LAZY), abi_spellings);
    for (int i = 0; i < tuning->card_count; i++) {
        struct gpu_rates gpu = profile_gpu_rates(profile_get(), &tuning->cards[i], 0,
                                                 (int)profile->cards[i].copy_threads);

        if (gpu.flops[type] > sides.gpu.flops[type])
            sides.gpu = gpu;
    }
    return sides;
}

void tune_print(const struct tuning *tuning)
{
    struct sides sides[TYPE_COUNT];

    print_machine(tuning);
    for (enum type type = 0; type < TYPE_COUNT; type++)
        sides[type] = sides_for(tuning, type);
    printf("\n");
    print_heading("the GPU wins from n =");
    printf("\n");
    for (enum routine_id routine = 0; routine < ROUTINE_COUNT; routine++) {
        if (!family_is_one_pass(routine_family(routine)))
            print_routine(routine, routine_name(routine), sides);
    }
    for (enum type type = 0; type < TYPE_COUNT; type++)
        sides[type].started = false;
    print_routine(ROUTINE_GEMM, "one gemm, with start-up", sides);
    printf("These are estimates for square problems, with vectors; never means not up to %d.\n",
           LARGEST);
    print_matrix_vector(&tuning->profile, &sides[TYPE_D].gpu);
}
