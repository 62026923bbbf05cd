/* `liftblas tune`. Each measurement runs in a child process: start-up can be timed only once in a
 * process, a BLAS takes its thread count as it loads, and its idle threads would spin beside the
 * copy threads. */
#pragma once

#include "abi/binding.h"
#include "base/clock.h"
#include "config/config.h"
#include "model/profile.h"
#include "schemes/trial.h"

/* In memory that the children share. A measurement that fails says why, and exits. */
struct tuning {
    struct profile profile;
    struct cuda_card cards[GPUS_MAX]; /* those of the profile's cards that were measured now */
    struct trial trials[GPUS_MAX][TYPE_D + 1]; /* by real type; zero if there is no such scheme */
    int card_count;
    bool has_solver;
    char blas_path[PATH_MAX];
    int steps_done, steps;
};

int tune_run(struct config *config, char **operands);

/* Shows that the next step begins, and takes the display off the terminal. */
void tune_step(struct tuning *tuning, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void tune_clear_progress(void);

enum { TUNE_TRIES = 3, TUNE_BLAS_STEPS = TYPE_COUNT + 1, TUNE_CARD_STEPS = TYPE_COUNT + 1 };

/* The shortest of a few tries, of which the first also warms up. */
#define BEST_OF_TRIES(best_s, prepare, work)                                                       \
    do {                                                                                           \
        (best_s) = __builtin_inf();                                                                \
        for (int try = 0; try < TUNE_TRIES; try++) {                                               \
            prepare;                                                                               \
            double began_s = clock_seconds();                                                      \
            work;                                                                                  \
            (best_s) = min_real(best_s, clock_seconds() - began_s);                                \
        }                                                                                          \
    } while (0)

void tune_start_up(struct tuning *tuning);
void tune_blas_on_one_core(struct tuning *tuning);
void tune_blas_on_all_cores(struct tuning *tuning);
void tune_host_memory(struct tuning *tuning);
void tune_cards(struct tuning *tuning);

/* The least time of the routine's example of size n, or 0 if there is no room for it. */
double tune_time_call(const struct binding *binding, int64_t n, struct cost *cost);

/* Times LAPACK on the profile's `blas_threads`, if it belongs to the BLAS `library`. */
void tune_phases(struct profile *profile, const struct cpu_library *library, enum cores cores);

/* After the profile has been stored, since the sizes come from the policy that reads it. */
void tune_print(const struct tuning *tuning);
