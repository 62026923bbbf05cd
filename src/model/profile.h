/* What `liftblas tune` measured on this machine, and the model's rates corrected by it.
 *
 * A profile holds rates and times alone, so it outlives a change of the model's formulas. Wherever
 * a function takes one, NULL stands for an untuned machine. */
#pragma once

#include <stdio.h>

#include "config/value.h"
#include "model/model.h"

enum { PROFILE_FORMAT = 3, PROFILE_CARDS = 2 * GPUS_MAX, PROFILE_KEY_BYTES = 192 };

struct profile_card {
    char name[96], address[16];
    double flops[TYPE_COUNT], memory_bytes_s;
    double link_bytes_s, copy_threads;
    double call_s;
    double emulation_speedup; /* over native FP64: 1 if it is of no use, 0 if it was not tried */
};

enum cores { ONE_CORE, ALL_CORES };

/* What one phase takes the measured library in double precision; no `fmas` if it was not timed. */
struct profile_phase {
    struct phase phase;
    double seconds[2]; /* by enum cores */
};

/* Counts are doubles too, so that one table reads and writes every number. */
struct profile {
    char machine[PROFILE_KEY_BYTES];
    double cuda_start_s, solver_start_s;
    double vector_bytes, has_fma, is_openblas; /* of the CPU BLAS that was measured */
    double blas_threads;                       /* behind all_flops; 0 if there was no CPU BLAS */
    double core_flops[TYPE_COUNT], all_flops[TYPE_COUNT];
    double core_bytes_s, all_bytes_s, cores;
    int card_count;
    struct profile_card cards[PROFILE_CARDS];
    struct profile_phase phases[PHASE_COUNT];
    bool partial; /* not stored: the machine has a model of card that was not measured */
};

/* What is known of the machine without CUDA. */
struct machine {
    char key[PROFILE_KEY_BYTES]; /* the CPU's model and count, and the cards' PCI device ids */
    int card_models;
    char path[PATH_MAX]; /* of its profile; empty if there is no home folder */
};

void profile_find(struct machine *machine);

/* An entry with the card's name and address, and no rates. */
struct profile_card profile_card_for(const struct cuda_card *card);

/* The entry with this name and address, or else the first with this name, or NULL. */
const struct profile_card *profile_lookup(const struct profile *profile,
                                          const struct profile_card *card);

/* These return NULL, or else a static string that says what is wrong, which is empty if the file
 * does not exist. `text` is overwritten. */
const char *profile_parse(char *text, struct profile *profile);
const char *profile_load(const struct machine *machine, struct profile *profile);

/* A value beyond the format's bounds is written as the bound. */
void profile_print(const struct profile *profile, FILE *out);

/* This machine's profile. Any thread; reads it on the first call, and warns if it is unfit. */
const struct profile *profile_get(void);

/* The library that was measured, and whether this one is built like it. */
struct cpu_library profile_library(const struct profile *profile);
bool profile_describes(const struct profile *profile, const struct cpu_library *library);

struct cpu_rates profile_cpu_rates(const struct profile *profile, const struct cpu_library *library,
                                   int threads);
double profile_cpu_s(const struct profile *profile, const struct cpu_library *library, int threads,
                     const struct cost *cost);
struct gpu_rates profile_gpu_rates(const struct profile *profile, const struct cuda_card *card,
                                   double pcie_bytes_s, int copy_threads);

/* Before the driver has been asked: the fastest card in this type that the machine may have. */
struct gpu_rates profile_best_rates(const struct profile *profile, enum type type,
                                    int copy_threads);

double profile_cuda_start_s(const struct profile *profile);
double profile_solver_start_s(const struct profile *profile);
